// Machine code for each architecture, built with no GPU.

#include <set>

#include <fmt/core.h>

#include "base/dtypes.h"
#include "cuda/codegen/lower.h"
#include "cuda/poly.h"
#include "support/support.h"

namespace jit::test {
namespace {

using codegen::LibraryFunction;
using codegen::Prim;
using codegen::cuda::Gpu;
using Tensors = std::vector<Tensor>;

constexpr int kDTypeCount = static_cast<int>(float64) + 1;
constexpr int kLibraryFunctionCount = static_cast<int>(LibraryFunction::tanh) + 1;

Tensors of_floats(const Tensor& a, const Tensor& b) {
  return {a * b + a,      a - b,    a / b,          sqrt(a),         floor(a),
          ceil(a),        trunc(a), round(a),       sign(a),         maximum(a, b),
          minimum(a, b),  a == b,   a != b,         a < b,           a <= b,
          where(a, a, b), -a,       a.astype(int8), a.astype(uint64)};
}

Tensors of_the_maths_library(const Tensor& a, const Tensor& b) {
  return {acos(a),     acosh(a), asin(a),  asinh(a), atan(a),   atan2(a, b),
          atanh(a),    cos(a),   cosh(a),  erf(a),   exp(a),    expm1(a),
          hypot(a, b), log(a),   log10(a), log1p(a), log2(a),   a % b,
          sin(a),      sinh(a),  tan(a),   tanh(a),  pow(a, b), logaddexp(a, b)};
}

Tensors of_integers(const Tensor& a, const Tensor& b) {
  return {a * b + a,
          a - b,
          floor_divide(a, b),
          maximum(a, b),
          minimum(a, b),
          (a & b) | (a ^ b),
          a << b,
          a >> b,
          a == b,
          a <= b,
          a.astype(float32),
          a.astype(bfloat16)};
}

Tensors of_dtype(const Tensor& a, const Tensor& b) {
  if (a.dtype() == bool_) return {a & b, a | b, a ^ b, a < b, a.astype(float16)};
  return is_float(a.dtype()) ? of_floats(a, b) : of_integers(a, b);
}

/// Between them they use every primitive, every dtype and every library function.
std::vector<codegen::NamedKernel> kernels_of_everything(const Gpu& gpu) {
  std::vector<codegen::NamedKernel> kernels;
  const auto add = [&](Tensors (*body)(const Tensor&, const Tensor&), DType dtype) {
    const Spec spec{dtype, {1}};
    const Program program = trace(body).compile(spec, spec, Target::cpu());
    for (auto& [name, kernel] : lower(program, gpu, /*fast_math=*/true).kernels) {
      kernels.push_back({fmt::format("kernel_{}", kernels.size()), std::move(kernel)});
    }
  };
  for (int dtype = 0; dtype < kDTypeCount; ++dtype) add(of_dtype, static_cast<DType>(dtype));
  for (const DType dtype : {float32, float64}) add(of_the_maths_library, dtype);
  add([](const Tensor& a, const Tensor& b) { return Tensors{arange(16) * a + b}; }, float16);

  // The ops `negative` and `abs` work on bits, so these two primitives are put in by hand.
  add([](const Tensor& a, const Tensor& b) { return Tensors{floor(a), ceil(b)}; }, float32);
  for (codegen::Instruction& instruction : kernels.back().kernel.body) {
    if (instruction.prim == Prim::floor) instruction.prim = Prim::negate;
    if (instruction.prim == Prim::ceil) instruction.prim = Prim::abs;
  }
  return kernels;
}

class Cubin : public testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(, Cubin, testing::Values(75, 80, 90, 120),
                         [](const auto& number) { return fmt::format("sm_{}", number.param); });

TEST_P(Cubin, BuildsForEveryPrimitive) {
  const Gpu gpu{GetParam()};
  const std::vector<codegen::NamedKernel> kernels = kernels_of_everything(gpu);
  std::set<Prim> primitives;
  std::set<DType> loaded;
  std::set<std::string> calls;
  for (const auto& [name, kernel] : kernels) {
    for (const codegen::Instruction& instruction : kernel.body) {
      primitives.insert(instruction.prim);
      if (instruction.prim == Prim::load) loaded.insert(instruction.dtype);
      if (instruction.prim == Prim::call) calls.insert(library_name(instruction));
    }
  }
  // Only the CPU's inline maths makes the one after these.
  for (int prim = 0; prim < static_cast<int>(Prim::call_where); ++prim) {
    EXPECT_TRUE(primitives.contains(static_cast<Prim>(prim))) << "primitive " << prim;
  }
  EXPECT_EQ(loaded.size(), kDTypeCount);
  EXPECT_EQ(calls.size(), 2 * kLibraryFunctionCount);

  const Plan::Module module = make_generator(gpu)->emit(kernels)->compile().module;
  EXPECT_FALSE(module.is_ptx);
  EXPECT_THAT(module.code, testing::StartsWith("\177ELF"));
}

TEST_P(Cubin, OfPolyStaysInRegisters) {
  const Target target = Target::cuda(GetParam());
  EXPECT_THAT(poly().compile(Spec{float32, {10000, 10000}}, target).dump(Stage::assembly),
              AllOf(HasSubstr("for '" + target.name() + "'"),
                    HasSubstr(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads")));
}

}  // namespace
}  // namespace jit::test
