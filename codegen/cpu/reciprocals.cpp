#include "codegen/cpu/reciprocals.h"

#include <algorithm>

#include "codegen/builder.h"
#include "codegen/cpu/dataflow.h"
#include "codegen/schedule.h"

namespace jit::codegen::cpu {
namespace {

/// Shorter rows do not repay the reciprocal.
constexpr std::int64_t kShortestRow = 32;

/// The reciprocal of a huge or tiny divisor would be denormal or infinite, so both sides are first
/// scaled by a power of two. That overflows or underflows only where the quotient does.
Value quotient(Value x, Value divisor) {
  const double far = divisor.dtype() == float32 ? 0x1p64 : 0x1p512;
  const Value scale =
      select(abs(divisor) > far, 1 / far, select(abs(divisor) < 1 / far, far, divisor.like(1)));
  return (x * scale) * (1 / (divisor * scale));
}

bool has_long_rows(const Kernel& kernel) {
  std::int64_t length = 1;
  for (std::size_t loop = kernel.outer_loops(); loop < kernel.extents.size(); ++loop) {
    if (kernel.extents[loop].is_argument) return true;
    length *= kernel.extents[loop].value;
  }
  return length >= kShortestRow;
}

}  // namespace

Kernel with_reciprocals(Kernel kernel) {
  if (!has_long_rows(kernel)) return kernel;
  const std::vector<bool> varies = schedule(kernel).varies;
  Builder builder;
  std::vector<Value> moved;
  std::vector<bool> is_from_sum;
  const auto move = [&](int& i) {
    if (i >= 0) i = moved[i].id;
  };
  for (Instruction instruction : kernel.body) {
    const auto [a, b, c] = instruction.operands;
    is_from_sum.push_back(
        is_float_sum(instruction) ||
        std::ranges::any_of(instruction.operands, [&](int i) { return i >= 0 && is_from_sum[i]; }));
    const bool divides_row = instruction.prim == Prim::divide && is_float(instruction.dtype) &&
                             varies[a] && !varies[b] && is_from_sum[b];
    std::ranges::for_each(instruction.operands, move);
    moved.push_back(divides_row ? quotient(moved[a], moved[b]) : builder.add(instruction));
  }
  kernel.body = builder.instructions();
  for (Kernel::Store& store : kernel.stores) {
    for (int* i : {&store.value, &store.offset, &store.condition}) move(*i);
  }
  return kernel;
}

}  // namespace jit::codegen::cpu
