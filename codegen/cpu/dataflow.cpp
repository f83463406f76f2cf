#include "codegen/cpu/dataflow.h"

#include <algorithm>

namespace jit::codegen::cpu {
namespace {

constexpr int kDivisionCost = 6;
constexpr int kLaneByLaneCost = 20;

}  // namespace

std::vector<bool> differs_along(const Kernel& kernel, std::size_t loop) {
  std::vector<bool> differs;
  differs.reserve(kernel.body.size());
  for (const Instruction& instruction : kernel.body) {
    bool result = std::ranges::any_of(
        instruction.operands, [&](int operand) { return operand >= 0 && differs[operand]; });
    if (instruction.prim == Prim::load || instruction.prim == Prim::iota)
      result = result || !kernel.accesses[instruction.immediate].strides[loop].is(0);
    if (instruction.prim == Prim::reduce) result = loop < kernel.outer_loops();
    differs.push_back(result || instruction.prim == Prim::prefix_sum);
  }
  return differs;
}

std::vector<int> needed_for(const Kernel& kernel, const std::vector<int>& roots,
                            llvm::function_ref<bool(int)> is_known) {
  std::vector<bool> is_wanted(kernel.body.size());
  const auto want = [&](int i) {
    if (i >= 0) is_wanted[i] = true;
  };
  std::ranges::for_each(roots, want);
  std::vector<int> needed;
  for (int i = static_cast<int>(is_wanted.size()); i-- > 0;) {
    if (!is_wanted[i] || is_known(i)) continue;
    needed.push_back(i);
    std::ranges::for_each(kernel.body[i].operands, want);
  }
  std::ranges::reverse(needed);
  return needed;
}

std::vector<int> stored_values(const Kernel& kernel, bool per_row) {
  std::vector<int> values;
  for (const Kernel::Store& store : kernel.stores) {
    if (store.is_per_row == per_row)
      values.insert(values.end(), {store.value, store.offset, store.condition});
  }
  return values;
}

int cost_of(const Kernel& kernel, const std::vector<int>& instructions, std::size_t loop) {
  int cost = 0;
  for (const int i : instructions) {
    const auto& [prim, dtype, operands, immediate] = kernel.body[i];
    const bool is_scattered =
        prim == Prim::load && (operands[0] >= 0 || !kernel.accesses[immediate].strides[loop].is(1));
    const bool is_slow = is_scattered || prim == Prim::call || prim == Prim::random_bits;
    cost += is_slow                                      ? kLaneByLaneCost
            : prim == Prim::divide || prim == Prim::sqrt ? kDivisionCost
                                                         : 1;
  }
  return cost;
}

std::optional<int> counter_behind(const Kernel& kernel, int i, std::size_t loop) {
  if (kernel.body[i].prim == Prim::convert && kernel.body[i].dtype == uint64)
    i = kernel.body[i].operands[0];
  const auto& [prim, dtype, operands, access] = kernel.body[i];
  if (prim != Prim::iota || !kernel.accesses[access].strides[loop].is(1)) return std::nullopt;
  return static_cast<int>(access);
}

std::optional<Bound> as_bound(const Kernel& kernel, int i) {
  if (kernel.body[i].prim != Prim::less) return std::nullopt;
  const auto [compared, limit, unused] = kernel.body[i].operands;
  const Instruction& cast = kernel.body[compared];
  if (cast.prim != Prim::convert || cast.dtype != uint64) return std::nullopt;
  const Instruction& sum = kernel.body[cast.operands[0]];
  const bool is_shifted = sum.prim == Prim::add;
  const Instruction& index = is_shifted ? kernel.body[sum.operands[1]] : sum;
  if (index.prim != Prim::iota) return std::nullopt;
  return Bound{i, static_cast<int>(index.immediate), is_shifted ? sum.operands[0] : -1, limit};
}

std::vector<Bound> find_bounds(const Kernel& kernel) {
  std::vector<Bound> bounds;
  for (int i = 0; i < std::ssize(kernel.body); ++i) {
    if (const std::optional<Bound> bound = as_bound(kernel, i)) bounds.push_back(*bound);
  }
  return bounds;
}

std::vector<bool> find_arithmetic(const Kernel& kernel) {
  std::vector<bool> is_data;
  std::vector<bool> is_arithmetic;
  for (const auto& [prim, dtype, operands, immediate] : kernel.body) {
    is_data.push_back(prim == Prim::load || prim == Prim::reduce ||
                      std::ranges::any_of(operands, [&](int i) { return i >= 0 && is_data[i]; }));
    is_arithmetic.push_back(is_data.back() && (prim != Prim::select || is_data[operands[0]]));
  }
  return is_arithmetic;
}

bool is_float_sum(const Instruction& instruction) {
  return instruction.prim == Prim::reduce && is_float(instruction.dtype) &&
         static_cast<Prim>(instruction.immediate) == Prim::add;
}

}  // namespace jit::codegen::cpu
