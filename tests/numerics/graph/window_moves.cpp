#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <jit/pooling.h>

#include "numerics/convolution_check.h"
#include "numerics/graph/moves.h"

namespace jit::test {
namespace {

/// More would take the reference, and the simulated GPU, too long.
constexpr std::int64_t kMostProducts = 1'000'000;

/// The others are the channels, and mostly the batch.
int pick_spatial_axes(Draft& draft, int node) {
  const int rank = draft.rank(node);
  const int count = rank == 2 || (rank < 5 && draft.random.one_in(8)) ? rank - 1 : rank - 2;
  if (count > 3) throw Refused("too many axes");
  return count;
}

}  // namespace

void add_convolution(Draft& draft) {
  const int images = summable(draft, floating(draft, draft.pick_tensor(2)));
  const int rank = pick_spatial_axes(draft, images);
  Geometry geometry = random_geometry(draft.random, rank);
  const Ints channels = draft.extents(images).end()[-rank - 1];
  const std::int64_t most_groups = std::accumulate(
      channels.begin(), channels.end(), std::int64_t{0}, std::gcd<std::int64_t, std::int64_t>);
  if (most_groups > 0 && draft.random.one_in(3)) {
    geometry.groups = draft.random.one_in(2) ? most_groups : std::gcd(most_groups, 2);
  }

  const auto scaled = [](Ints sizes, std::int64_t times, std::int64_t over) {
    for (std::int64_t& size : sizes) size = size * times / over;
    return sizes;
  };
  const auto fixed = [&](std::int64_t size) { return Ints(draft.graph.calls(), size); };
  const Ints own = geometry.groups > 1      ? fixed(draft.random.between(1, 2))
                   : draft.random.one_in(3) ? draft.random.pick(draft.axes)
                                            : fixed(draft.random.pick({1, 3, 4, 8}));
  const Ints outputs = scaled(own, geometry.groups, 1);
  Extents weights = geometry.is_transposed ? Extents{channels, own}
                                           : Extents{outputs, scaled(channels, 1, geometry.groups)};
  for (int axis = 0; axis < rank; ++axis) weights.push_back(fixed(draft.random.between(1, 3)));
  std::vector operands{images, operand_of(draft, draft.dtype(images), weights)};
  if (draft.random.one_in(2)) operands.push_back(operand_of(draft, draft.dtype(images), {outputs}));

  const auto evaluate = [=](const Arrays& x) {
    const Ints result = convolved_shape(x[0].shape, x[1].shape, geometry);
    if (std::max(size_of(x[0].shape), size_of(result)) * size_of(x[1].shape) > kMostProducts)
      throw Refused("too many products");
    return convolved(x, geometry);
  };
  draft.graph.add({"convolution: " + text_of(geometry), operands,
                   [=](const Tensors& x) { return convolve(x, geometry); }, evaluate, true});
}

void add_pool(Draft& draft) {
  const bool is_mean = draft.random.one_in(2);
  const int node = draft.pick_tensor(2);
  const int images = is_mean ? floating(draft, node) : node;
  Geometry geometry{std::vector<WindowAxis>(pick_spatial_axes(draft, images))};
  Ints size;
  for (WindowAxis& axis : geometry.axes) {
    size.push_back(draft.random.between(1, 3));
    axis = {.stride = draft.random.between(1, 3),
            .dilation = draft.random.pick({1, 1, 1, 2}),
            .before = draft.random.between(0, size.back() / 2),
            .after = draft.random.between(0, size.back() / 2)};
  }
  const auto build = [=](const Tensors& x) {
    const nn::PerAxis stride = per_axis(geometry, &WindowAxis::stride);
    const nn::PerAxis dilation = per_axis(geometry, &WindowAxis::dilation);
    constexpr std::array means{nn::avg_pool1d, nn::avg_pool2d, nn::avg_pool3d};
    constexpr std::array maxima{nn::max_pool1d, nn::max_pool2d, nn::max_pool3d};
    return is_mean ? means[size.size() - 1](x[0], size, {stride, padding_of(geometry), dilation})
                   : maxima[size.size() - 1](x[0], size, {stride, padding_of(geometry), dilation});
  };
  const char* name = is_mean ? "mean" : "max";
  draft.graph.add(
      {fmt::format("{} of windows [{}]: {}", name, fmt::join(size, ", "), text_of(geometry)),
       {images},
       build,
       [=](const Arrays& x) { return pooled(name, x[0], size, geometry); },
       is_mean});
}

}  // namespace jit::test
