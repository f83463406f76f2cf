#include "api/op_check.h"

#include <cmath>

#include <fmt/format.h>

namespace jit::test {
namespace {

void compare(const Tensor& result, const Expect::Entry& expected, double tolerance) {
  const testing::ScopedTrace trace(expected.where.file, expected.where.line, "");
  EXPECT_EQ(result.dtype(), expected.dtype);
  ASSERT_EQ(result.shape(), expected.shape);
  const std::vector<double> values = result.to_vector<double>();
  const auto is_close = [&](double a, double b) {
    if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b));
  };
  EXPECT_TRUE(std::ranges::equal(values, expected.values, is_close))
      << fmt::format("got {}\nnot {}", fmt::join(values, ", "), fmt::join(expected.values, ", "));
}

Tensor in_other_memory(const Tensor& x) {
  const auto mirrored = [](const Tensor& y) {
    return flip(y.ndim() > 1 ? matrix_transpose(y) : y);
  };
  return mirrored(mirrored(x.to(Device::cpu())).copy().to(x.device()));
}

}  // namespace

void check_ops(const Tensor& x, const std::function<void(const Tensor&, Expect&)>& ops,
               double tolerance) {
  Expect expect;
  const auto run = [&](const Tensor& input) {
    ops(input, expect = {});
    std::vector<Tensor> results;
    results.reserve(expect.entries.size());
    for (const Expect::Entry& entry : expect.entries) results.push_back(entry.result);
    return results;
  };
  const auto check = [&](const char* how, const std::vector<Tensor>& results) {
    SCOPED_TRACE(how);
    for (std::size_t i = 0; i < results.size(); ++i)
      compare(results[i], expect.entries[i], tolerance);
  };
  const Tensor strided = in_other_memory(x);
  check("traced and strided", trace(run)(strided));
  if (on_cuda() && !exhaustive()) return;  // NVRTC takes too long over all the others
  check("traced", trace(run)(x));
  check("eager", run(x));
  if (exhaustive()) check("eager and strided", run(strided));
}

void check_one_compilation(const std::vector<Shape>& shapes,
                           const std::function<std::vector<Tensor>(const Tensor&)>& ops) {
  const auto f = trace([&](const Tensor& x) { return ops(x); },
                       {.symbolic_axes = {{0, 0, "batch"}, {0, 1, "length"}}});
  for (const Shape& shape : shapes) {
    const Tensor x = scrambled(shape);
    const std::vector<Tensor> results = f(x);
    const std::vector<Tensor> expected = ops(x.to(Device::cpu()));
    for (std::size_t i = 0; i < results.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "result " << i << " for " << shape);
      const Tensor& y = expected[i];
      compare(results[i], {y, y.shape(), y.to_vector<double>(), y.dtype(), SourceLine()}, 1e-5);
    }
  }
  EXPECT_EQ(f.report().compilations, 1) << f.report();
}

Tensor scrambled(const Shape& shape) {
  std::vector<float> values = floats(counting(shape));
  for (float& value : values) value = std::fmod(value * value * 3 + value, 11.0F) - 5;
  return tensor(values, shape);
}

}  // namespace jit::test
