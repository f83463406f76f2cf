// Each form of kernel stays in registers, on each architecture.

#include <set>

#include <fmt/core.h>
#include <jit/pooling.h>

#include "cuda/codegen/lower.h"
#include "support/support.h"

namespace jit::test {
namespace {

using codegen::Kernel;
using codegen::cuda::Gpu;

std::vector<codegen::NamedKernel> kernels_of_each_form(const Gpu& gpu) {
  std::vector<codegen::NamedKernel> kernels;
  const auto add = [&](auto body, const auto&... specs) {
    const Program program = trace(body).compile(specs..., Target::cuda(gpu.architecture));
    for (auto& [name, kernel] : lower(program, gpu).kernels)
      kernels.push_back({fmt::format("kernel_{}", kernels.size()), std::move(kernel)});
  };
  const Spec matrix{float32, {4096, 1024}};
  const Spec vector{float32, {1024}};
  const Spec ids{int64, {4096}};
  const auto softmax = [](Tensor x) { return nn::softmax(x); };
  add(softmax, Spec{float32, {4096, 16384}});  // the longest row that registers hold
  add(softmax, Spec{bfloat16, {"rows", "length"}});
  add([](Tensor x, Tensor r, Tensor s, Tensor b) { return nn::layer_norm(x + r, s, b); }, matrix,
      matrix, vector, vector);
  add([](Tensor x) { return x.max(0); }, Spec{float64, {4096, 1024}});
  add([](Tensor x) { return cumulative_sum(x, 1); }, matrix);
  add([](Tensor x) { return matrix_transpose(x); }, matrix);
  add([](Tensor x, Tensor at) { return scatter_add(x, at, take(x, at, 0), 0); }, matrix, ids);
  // The most taps that are unrolled in packs.
  const auto pool = [](Tensor x) {
    return permute_dims(
        nn::avg_pool2d(permute_dims(x, {0, 3, 1, 2}), 5, {.stride = 1, .padding = 2}),
        {0, 2, 3, 1});
  };
  add(pool, Spec{float32, {"batch", 56, 56, 64}});
  return kernels;
}

class Registers : public testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(, Registers, testing::Values(75, 80, 90, 120),
                         [](const auto& number) { return fmt::format("sm_{}", number.param); });

TEST_P(Registers, HoldEveryFormOfKernel) {
  const Gpu gpu{GetParam()};
  const std::vector<codegen::NamedKernel> kernels = kernels_of_each_form(gpu);
  std::set<Kernel::Kind> kinds;
  for (const auto& [name, kernel] : kernels) kinds.insert(kernel.kind);
  EXPECT_EQ(kinds.size(), 4);

  const std::string assembly = emit_units(*make_generator(gpu), kernels, 1).at(0)->assembly();
  EXPECT_EQ(count(assembly, " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"),
            kernels.size());
  EXPECT_EQ(count(assembly, "warning"), 0);
}

}  // namespace
}  // namespace jit::test
