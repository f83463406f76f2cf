// How close other elementwise graphs come to the speed of a copy, so that slow paths are known.

#include <fmt/core.h>
#include <jit/jit.h>

#include "measure.h"

namespace {

using jit::Slice;
using jit::Tensor;

constexpr std::int64_t kElements = std::int64_t{1} << 24;

Tensor data(const jit::Shape& shape, jit::DType dtype = jit::float32) {
  const Tensor flat = jit::linspace(0.5, 9.5, jit::empty(shape).size(), dtype);
  return jit::from_blob(flat.data(), dtype, shape, {}, flat.device()).copy();
}

/// The function and a copy take turns, and are compared by their bytes over their time.
template <class Fn, class... Inputs>
void row(std::string_view name, Fn fn, const Inputs&... inputs) {
  static const Tensor source = data({kElements});
  const auto copy = jit::trace([](Tensor x) { return x; });
  const auto f = jit::trace(fn);
  for (int step = 0; step < 16; ++step) {
    f(inputs...).wait();
    copy(source).wait();
  }
  const auto rate = [](const jit::Report::Steps& steps) {
    double bytes = 0;
    for (const jit::Report::Kernel& kernel : steps.kernels)
      bytes += static_cast<double>(kernel.bytes);
    return bytes / steps.step_ms.median;
  };
  const jit::Report report = f.report();
  fmt::print("| {} | {:.1f} | {:.2f} | {:.0f}% |\n", name, report.compile_ms,
             report.steps.step_ms.median, 100 * rate(report.steps) / rate(copy.report().steps));
}

}  // namespace

int main() {
  jit::configure({.cache_dir = ""});
  const auto poly = [](Tensor x) { return x + x * x + x * x * x; };
  const auto add = [](Tensor x, Tensor y) { return x + y; };
  const auto tanh = [](Tensor x) { return jit::tanh(x); };
  const Tensor x = data({kElements});
  const Tensor square = data({4096, 4096});

  fmt::print("| Graph | Compile, ms | Step, ms | Of a copy's speed |\n| --- | --- | --- | --- |\n");
  row("`poly`, a prime length", poly, data({16'777'213}));
  row("`poly`, f64", poly, data({kElements}, jit::float64));
  row("`poly`, f16", poly, data({kElements}, jit::float16));
  row("`poly`, bf16", poly, data({kElements}, jit::bfloat16));
  row("`tanh`", tanh, x);
  row("`tanh`, f64", tanh, data({kElements}, jit::float64));
  row(
      "a three-point stencil",
      [](Tensor t) { return t[Slice{2}] - 2 * t[Slice{1, -1}] + t[Slice{0, -2}]; }, x);
  row("a bias on rows of 1021", add, data({16'432, 1021}), data({1021}));
  row("a bias on rows of 3", add, data({kElements / 3, 3}), data({3}));
  row("`poly` of `x[::-1]`", [&](Tensor t) { return poly(t[Slice{{}, {}, -1}]); }, x);
  row("`poly` of `x[::2]`", [&](Tensor t) { return poly(t[Slice{{}, {}, 2}]); }, x);
  row("`poly` of a transposed input", poly,
      jit::from_blob(square.data(), jit::float32, {4096, 4096}, {1, 4096}, square.device()));
}
