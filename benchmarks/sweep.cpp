// How close other graphs come to the speed of a copy, so that slow paths are known.

#include <cstdio>

#include <fmt/core.h>
#include <jit/jit.h>

#include "measure.h"

namespace {

using jit::Slice;
using jit::Tensor;

constexpr std::int64_t kElements = std::int64_t{1} << 24;

Tensor data(const jit::Shape& shape, jit::DType dtype = jit::float32) {
  const Tensor flat = jit::linspace(0.5, 9.5, jit::empty(shape).size(), dtype);
  return flat.reshape(shape);
}

/// Positions below `limit`, in no order.
Tensor positions(const jit::Shape& shape, std::int64_t limit) {
  return jit::remainder(jit::arange(jit::empty(shape).size()) * 7919, limit).reshape(shape);
}

const char* only = "";

/// The function and a copy take turns, and are compared by their bytes over their time.
template <class Fn, class... Inputs>
void row(std::string_view name, Fn fn, const Inputs&... inputs) {
  if (name.find(only) == std::string_view::npos) return;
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
  std::fflush(stdout);
}

}  // namespace

/// An argument picks the rows that have it in their name.
int main(int argc, char** argv) {
  if (argc > 1) only = argv[1];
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

  const auto transpose = [](Tensor t) { return jit::matrix_transpose(t); };
  const Tensor wide = data({kElements / 1024, 1024});
  row("a transpose, 4093 x 4099", transpose, data({4093, 4099}));
  row("a transpose, f16", transpose, data({4096, 4096}, jit::float16));
  row(
      "a transpose, NCHW to NHWC", [](Tensor t) { return jit::permute_dims(t, {0, 2, 3, 1}); },
      data({64, 64, 64, 64}));

  const auto sum_rows = [](Tensor t) { return t.sum(1); };
  const auto sum_columns = [](Tensor t) { return t.sum(0); };
  const auto softmax = [](Tensor t) { return jit::nn::softmax(t); };
  row("`sum` of all", [](Tensor t) { return t.sum(); }, x);
  row("`sum` of rows of 1024", sum_rows, wide);
  row("`sum` of rows of 3", sum_rows, data({kElements / 3, 3}));
  row("`sum` of 4096 columns", sum_columns, square);
  row("`sum` of 10 columns", sum_columns, data({kElements / 10, 10}));
  row("`max` of rows of 1024", [](Tensor t) { return t.max(1); }, wide);
  row("`argmax` of rows of 1024", [](Tensor t) { return t.argmax(1); }, wide);
  row(
      "`var` for each channel of NCHW", [](Tensor t) { return t.var({0, 2, 3}); },
      data({334, 64, 28, 28}));
  row("`softmax` of rows of 1024", softmax, wide);
  row("`softmax` of rows of 1021", softmax, data({16'432, 1021}));
  row("`softmax` of rows of 50,257", softmax, data({334, 50'257}));
  row("`softmax` of rows of 128", softmax, data({kElements / 128, 128}));
  row("`softmax` of rows of 10", softmax, data({kElements / 10, 10}));
  row("`softmax` of 4096 columns", [](Tensor t) { return jit::nn::softmax(t, 0); }, square);
  row("`layer_norm` of rows of 1024", [](Tensor t) { return jit::nn::layer_norm(t); }, wide);
  row("`cumulative_sum` of rows", [](Tensor t) { return jit::cumulative_sum(t, 1); }, square);
  row("`cumulative_sum` of columns", [](Tensor t) { return jit::cumulative_sum(t, 0); }, square);

  const Tensor half = data({4096, 2048});
  const Tensor labels = positions({kElements / 1024}, kElements / 1024);
  row(
      "`concat` on the first axis", [](Tensor a, Tensor b) { return jit::concat({a, b}); }, half,
      half.copy());
  row(
      "`concat` on the last axis", [](Tensor a, Tensor b) { return jit::concat({a, b}, 1); }, half,
      half.copy());
  row("`pad` by one", [](Tensor t) { return jit::pad(t, 1); }, square);
  row(
      "`take` of rows of 1024", [](Tensor t, Tensor at) { return jit::take(t, at, 0); }, wide,
      labels);
  row(
      "`take_along_axis` in rows of 1024",
      [](Tensor t, Tensor at) { return jit::take_along_axis(t, at); }, wide,
      positions(wide.shape(), 1024));
  row(
      "`scatter_add` of rows of 1024",
      [](Tensor t, Tensor at) { return jit::scatter_add(t, at, t, 0); }, wide, labels);
}
