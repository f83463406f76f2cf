// Pools and their gradients against plain loops, over many geometries and both layouts.

#include <numeric>
#include <random>

#include <jit/pooling.h>

#include "layers/pool_reference.h"
#include "support/support.h"

namespace jit::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;
using Ints = std::vector<std::int64_t>;
using Tensors = std::vector<Tensor>;
using Pool = std::function<Tensor(const Tensor&)>;

constexpr std::int64_t kBatch = 2;

/// Few distinct values, so that there are ties and sums are exact.
std::vector<float> small_integers(std::size_t count) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 13) - 9;
  return values;
}

enum class Form : std::uint8_t { channels_first, channels_last, symbolic };

/// `covers` has an entry for each spatial axis.
void expect_as_loops(const Pool& largest, const Pool& average, const Ints& shape,
                     const std::vector<Covers>& covers, Form form) {
  const std::int64_t images = shape[0] * shape[1];
  Covers all = adaptive_covers(images, images);
  Ints pooled{shape[0], shape[1]};
  for (std::size_t axis = 0; axis < covers.size(); ++axis) {
    all = with_axis(all, covers[axis], shape[axis + 2]);
    pooled.push_back(std::ssize(covers[axis]));
  }
  const std::vector<float> x =
      small_integers(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies()));
  const std::vector<float> weights = small_integers(all.size());

  // The axes in the order in which they lie in memory, and the way back.
  Ints order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  Ints back = order;
  if (form == Form::channels_last) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    std::rotate(back.begin() + 1, back.end() - 1, back.end());
  }
  Options options;
  for (int axis = 0; form == Form::symbolic && axis < std::ssize(shape); ++axis)
    options.symbolic_axes.push_back({0, axis});
  const auto both = trace(
      [&](const Tensor& stored, const Tensor& g) {
        Tensors results;
        for (const Pool& pool : {largest, average}) {
          const auto of = [&](const Tensor& t) {
            return permute_dims(pool(permute_dims(t, back)), order);
          };
          results.push_back(of(stored));
          results.push_back(grad([&](const Tensor& t) { return sum(of(t) * g); })(stored));
        }
        return results;
      },
      options);
  const auto stored = [&](const std::vector<float>& values, const Ints& sizes) {
    return tensor(floats(permute_dims(reshape(tensor(values), sizes), order)))
        .reshape(permute_dims(zeros(sizes), order).shape());
  };
  const Tensors results = both(stored(x, shape), stored(weights, pooled));

  for (const std::size_t first : {0, 2}) {
    const Pooled expected = pool_by_loops(x, all, first == 0, weights);
    const Tensor values = permute_dims(results[first], back);
    ASSERT_EQ(values.shape(), Shape(pooled));
    EXPECT_EQ(floats(values), expected.values) << (first == 0 ? "max" : "average");
    EXPECT_THAT(floats(permute_dims(results[first + 1], back)),
                Pointwise(FloatNear(1e-5), expected.gradient))
        << (first == 0 ? "max" : "average");
  }
}

struct Geometry {
  std::int64_t channels;
  std::vector<PoolAxis> axes;
  bool ceil_mode = false;
  bool count_include_pad = true;
};

void expect_as_loops(const Geometry& geometry, Form form) {
  const auto& [channels, axes, ceil_mode, count_include_pad] = geometry;
  Ints shape{kBatch, channels};
  Ints sizes, strides, dilations;
  std::vector<nn::Padding::Sides> sides;
  std::vector<Covers> covers;
  testing::Message name;
  name << "form " << static_cast<int>(form) << ", " << channels << " channels, ceil " << ceil_mode
       << ", counting pads " << count_include_pad;
  for (const PoolAxis& axis : axes) {
    const auto [length, size, stride, before, after, dilation] = axis;
    shape.push_back(length);
    sizes.push_back(size);
    strides.push_back(stride);
    dilations.push_back(dilation);
    sides.emplace_back(before, after);
    covers.push_back(window_covers(axis, ceil_mode, count_include_pad));
    name << ", " << testing::PrintToString(Ints{length, size, stride, before, after, dilation});
  }
  SCOPED_TRACE(name);
  const auto max_pool = std::array{nn::max_pool1d, nn::max_pool2d, nn::max_pool3d}[axes.size() - 1];
  const auto avg_pool = std::array{nn::avg_pool1d, nn::avg_pool2d, nn::avg_pool3d}[axes.size() - 1];
  expect_as_loops(
      [&](const Tensor& x) { return max_pool(x, sizes, {strides, sides, dilations, ceil_mode}); },
      [&](const Tensor& x) {
        return avg_pool(x, sizes, {strides, sides, dilations, ceil_mode, count_include_pad});
      },
      shape, covers, form);
}

const std::vector<Geometry> kUsual = {
    {20, {{4, 2}, {24, 2}}},
    {3, {{5, 2}, {37, 2}}},
    {9, {{7, 3, 2}, {27, 3, 2}}},
    {8, {{6, 3, 2, 1}, {56, 3, 2, 1}}, false, false},
    {35, {{4, 3, 1, 1}, {70, 3, 1, 1}}},
    {2, {{6, 3, 2, 1}, {14, 3, 2}}, true},
    {5, {{40, 3, 2, 1, 2, 3}}, true, false},
    {4, {{3, 2, 1}, {5, 2, 3}, {13, 3, 3, 1}}},
};

class PoolSweep : public testing::TestWithParam<Form> {};

TEST_P(PoolSweep, UsualGeometries) {
  for (std::size_t i = 0; i < kUsual.size(); ++i) {
    // The simulated GPU takes each geometry in one of the forms.
    if (!simulated() || exhaustive() || i % 3 == static_cast<std::size_t>(GetParam()))
      expect_as_loops(kUsual[i], GetParam());
  }
}

TEST_P(PoolSweep, RandomGeometries) {
  std::mt19937 random(static_cast<int>(GetParam()));
  const auto up_to = [&](std::int64_t most) {
    return static_cast<std::int64_t>(random() % (most + 1));
  };
  const int cases = (simulated() ? 1 : 4) * (exhaustive() ? 30 : 1);
  for (int i = 0; i < cases; ++i) {
    Geometry geometry{1 + up_to(40), {}, up_to(1) == 0, up_to(1) == 0};
    geometry.axes.resize(1 + up_to(1), {0, 0});
    for (PoolAxis& axis : geometry.axes) {
      const std::int64_t size = 1 + up_to(4);
      const std::int64_t dilation = std::max<std::int64_t>(up_to(3), 1);
      const std::int64_t extra = up_to(&axis == &geometry.axes.back() ? 60 : 6);
      axis = {size * dilation + extra, size,    1 + up_to(4), up_to(size - 1),
              up_to(size - 1),         dilation};
    }
    expect_as_loops(geometry, GetParam());
  }
}

TEST_P(PoolSweep, Adaptive) {
  const std::vector<std::array<std::int64_t, 4>> cases = {
      {13, 10, 6, 4}, {12, 7, 6, 1}, {3, 8, 5, 4}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (simulated() && !exhaustive() && i != static_cast<std::size_t>(GetParam())) continue;
    const auto [height, width, rows, columns] = cases[i];
    SCOPED_TRACE(i);
    expect_as_loops([&](const Tensor& x) { return nn::adaptive_max_pool2d(x, {rows, columns}); },
                    [&](const Tensor& x) { return nn::adaptive_avg_pool2d(x, {rows, columns}); },
                    {kBatch, 5, height, width},
                    {adaptive_covers(height, rows), adaptive_covers(width, columns)}, GetParam());
  }
}

INSTANTIATE_TEST_SUITE_P(Forms, PoolSweep,
                         testing::Values(Form::channels_first, Form::channels_last,
                                         Form::symbolic));

}  // namespace
}  // namespace jit::test
