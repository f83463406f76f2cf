// How close each kind of GPU kernel comes to the speed of a copy of as many bytes. An argument
// keeps only the rows whose names contain it.

#include <functional>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <jit/jit.h>

#include "measure.h"

namespace {

using jit::Tensor;
using Tensors = std::vector<Tensor>;
using Graph = std::function<Tensor(const Tensors&)>;

constexpr std::int64_t kElements = std::int64_t{1} << 26;

std::string_view filter;

/// Scrambled integers from 0 to `limit`.
Tensor indices(const jit::Shape& shape, std::int64_t limit) {
  const Tensor flat = jit::arange(jit::empty(shape).size()) * 2654435761;
  return ((flat ^ (flat >> 15)) % limit).reshape(shape);
}

Tensor data(const jit::Shape& shape, jit::DType dtype = jit::float32) {
  return (indices(shape, 4001) / 1000 - 2).astype(dtype);
}

std::int64_t bytes_of(const Tensor& x) {
  return x.size().value() * static_cast<std::int64_t>(itemsize(x.dtype()));
}

/// The median step on the device. Steps queue behind other work, so that none waits for the host.
double step_us(const jit::Program& program, const Tensors& inputs) {
  static const Tensor ballast = data({kElements});
  const bool is_slow = bench::time_ms([&] { program.call(inputs)[0].wait(); }) > 5;
  for (int i = 0; i < 4; ++i) ballast.copy();
  for (int step = 0; step < (is_slow ? 1 : 23); ++step) program.call(inputs);
  program.call(inputs)[0].wait();
  return 1000 * program.report().steps.step_ms.median;
}

/// Symbolic axes of equal sizes share a symbol.
jit::Program compile(const Graph& graph, const Tensors& inputs, bool is_symbolic) {
  Tensors specs;
  for (const Tensor& input : inputs) {
    jit::Spec spec{input.dtype(), input.shape()};
    for (jit::Spec::Axis& axis : spec.shape) {
      if (is_symbolic) axis = fmt::format("n{}", axis.size);
    }
    specs.push_back(spec);
  }
  return jit::trace(graph).compile(specs, jit::Target(jit::default_device()));
}

/// The bytes are those of the inputs and the output.
void row(const std::string& name, const Graph& graph, const Tensors& inputs, bool is_symbolic) {
  const std::string label = name + (is_symbolic ? ", symbolic" : "");
  if (label.find(filter) == std::string::npos) return;
  const jit::Program program = compile(graph, inputs, is_symbolic);
  std::int64_t bytes = bytes_of(program.call(inputs)[0]);
  for (const Tensor& input : inputs) bytes += bytes_of(input);
  const double us = step_us(program, inputs);

  const Tensors source{data({bytes / 8})};
  const double copy_us =
      step_us(compile([](const Tensors& x) { return x[0]; }, source, false), source);
  const jit::Report report = program.report();
  fmt::print("| {} | {:.0f} | {} | {:.1f} | {:.0f} | {:.0f}% |\n", label, report.compile_ms,
             report.steps.launches, us, static_cast<double>(bytes) / us / 1000, 100 * copy_us / us);
}

std::string size_of(const Tensor& x) {
  std::string text;
  for (const jit::Dim& size : x.shape())
    text += fmt::format("{}{}", text.empty() ? "" : " x ", size.value());
  return x.dtype() == jit::float32 ? text : text + ", " + to_string(x.dtype());
}

/// A row for static sizes and one for symbolic ones.
void rows(const std::string& name, const Graph& graph, const Tensors& inputs) {
  for (const bool is_symbolic : {false, true})
    row(name + ", " + size_of(inputs[0]), graph, inputs, is_symbolic);
}

Tensor softmax(const Tensors& x) { return jit::nn::softmax(x[0] * 0.125); }

void workloads() {
  const auto poly = [](const Tensors& x) { return x[0] + x[0] * x[0] + x[0] * x[0] * x[0]; };
  const auto bias_gelu = [](const Tensors& x) { return jit::nn::gelu(x[0] + x[1]); };
  const auto add_layernorm = [](const Tensors& x) {
    return jit::nn::layer_norm(x[0] + x[1], x[2], x[3]);
  };
  rows("`poly`", poly, {data({10000, 10000})});
  for (const auto& [batch, dtype] :
       {std::pair(4096, jit::float32), {65536, jit::float32}, {65536, jit::float16}}) {
    const Tensor x = data({batch, 1024}, dtype);
    const Tensor vector = data({1024}, dtype);
    rows("`bias_gelu`", bias_gelu, {x, vector});
    rows("`softmax`", softmax, {x});
    rows("`add_layernorm`", add_layernorm, {x, x.copy(), vector, vector});
  }
}

void reductions() {
  const auto sum_along = [](const jit::Axes& axes) {
    return [axes](const Tensors& x) { return x[0].sum(axes); };
  };
  for (const int length : {10, 128, 1021, 4096, 16384, 50257}) {
    const Tensor x = data({kElements / length, length});
    rows("softmax", softmax, {x});
    rows("row sums", sum_along(1), {x});
  }
  for (const int width : {4, 1024, 65536}) {
    const Tensor x = data({kElements / width, width});
    rows("column sums", sum_along(0), {x});
    rows("column softmax", [](const Tensors& t) { return jit::nn::softmax(t[0], 0); }, {x});
  }
  rows("channel sums", sum_along({0, 2}), {data({64, 256, 4096})});
  rows("full sum", sum_along({}), {data({kElements})});
  rows("full sum", sum_along({}), {data({kElements - 5})});
  rows("argmax", [](const Tensors& x) { return x[0].argmax(1); }, {data({65536, 1024})});
  for (const int axis : {0, 1}) {
    const auto scan = [axis](const Tensors& x) { return jit::cumulative_sum(x[0], axis); };
    rows(fmt::format("prefix sums on axis {}", axis), scan, {data({8192, 8192})});
  }
  rows("prefix sum", [](const Tensors& x) { return jit::cumulative_sum(x[0]); },
       {data({kElements})});
}

void movements() {
  const auto transpose = [](const Tensors& x) { return jit::matrix_transpose(x[0]); };
  const auto add = [](const Tensors& x) { return x[0] + x[1]; };
  rows("transpose", transpose, {data({8192, 8192})});
  rows("transpose", transpose, {data({8191, 8193})});
  rows("transpose", transpose, {data({8192, 8192}, jit::float16)});
  rows("transpose", transpose, {data({256, 65536, 3})});
  rows("transpose", transpose, {data({256, 3, 65536})});
  rows("bias", add, {data({65536, 1021}), data({1021})});
  for (const int axis : {0, 1}) {
    const auto concat = [axis](const Tensors& x) { return jit::concat(x, axis); };
    rows(fmt::format("concat on axis {}", axis), concat,
         {data({32768, 1024}), data({32768, 1024})});
  }
  rows("pad", [](const Tensors& x) { return jit::pad(x[0], 1); }, {data({8192, 8192})});
  rows("embedding", [](const Tensors& x) { return jit::take(x[0], x[1], 0); },
       {data({65536, 1024}), indices({65536}, 65536)});
  rows("take_along_axis", [](const Tensors& x) { return jit::take_along_axis(x[0], x[1]); },
       {data({32768, 1024}), indices({32768, 1024}, 1024)});

  const auto scatter = [](const Tensors& x) { return jit::scatter_add(x[2], x[1], x[0], 0); };
  rows("embedding's gradient", scatter,
       {data({8192, 768}), indices({8192}, 30000), data({30000, 768})});
  rows("histogram", scatter, {data({1 << 20}), indices({1 << 20}, 256), data({256})});
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1) filter = arguments[1];
  jit::configure({.device = jit::Device::cuda(), .cache_dir = ""});
  fmt::print("| Graph | Compile, ms | Launches | Step, µs | GB/s | Of a copy's speed |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- |\n");
  workloads();
  reductions();
  movements();
}
