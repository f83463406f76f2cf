#include "codegen/kernel.h"

#include <algorithm>

namespace jit::codegen {

std::optional<std::int64_t> Kernel::element_count() const {
  std::int64_t count = 1;
  for (const Quantity& extent : extents) {
    if (extent.is_argument) return std::nullopt;
    count *= extent.value;
  }
  return count;
}

Variance variance_of(const Access& access) {
  if (!access.strides.back().is(0)) return Variance::element;
  const auto is_zero = [](const Quantity& stride) { return stride.is(0); };
  return std::ranges::all_of(access.strides, is_zero) ? Variance::constant : Variance::row;
}

std::vector<Variance> variances(const Kernel& kernel) {
  std::vector<Variance> result;
  for (const Instruction& instruction : kernel.body) {
    Variance variance = Variance::constant;
    if (instruction.prim == Prim::load || instruction.prim == Prim::iota) {
      variance = variance_of(kernel.accesses[instruction.immediate]);
    }
    for (const int operand : instruction.operands) {
      if (operand >= 0) variance = std::max(variance, result[operand]);
    }
    result.push_back(variance);
  }
  return result;
}

}  // namespace jit::codegen
