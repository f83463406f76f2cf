#include "codegen/kernel.h"

#include <algorithm>

#include "base/map_kind.h"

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

void remove_dead_instructions(Kernel& kernel) {
  std::vector<int*> roots;
  for (Kernel::Store& store : kernel.stores)
    roots.insert(roots.end(), {&store.value, &store.offset, &store.condition});
  std::erase_if(roots, [](const int* root) { return *root < 0; });

  std::vector<bool> live(kernel.body.size());
  for (const int* root : roots) live[*root] = true;
  for (std::size_t i = live.size(); i-- > 0;) {
    for (const int operand : kernel.body[i].operands) {
      if (live[i] && operand >= 0) live[operand] = true;
    }
  }
  std::vector<int> moved_to(live.size());
  std::vector<Instruction> kept;
  for (std::size_t i = 0; i < live.size(); ++i) {
    if (!live[i]) continue;
    moved_to[i] = static_cast<int>(kept.size());
    for (int& operand : kept.emplace_back(kernel.body[i]).operands) {
      if (operand >= 0) operand = moved_to[operand];
    }
  }
  kernel.body = std::move(kept);
  for (int* root : roots) *root = moved_to[*root];
}

Scalar identity_of(const Instruction& reduce) {
  switch (static_cast<Prim>(reduce.immediate)) {
    case Prim::maximum: return identity_of(MapKind::maximum, reduce.dtype);
    case Prim::minimum: return identity_of(MapKind::minimum, reduce.dtype);
    case Prim::multiply:
    case Prim::bit_and: return identity_of(MapKind::multiply, reduce.dtype);
    default: return identity_of(MapKind::add, reduce.dtype);
  }
}

std::string to_string(Kernel::Kind kind) {
  constexpr std::array names{"pointwise", "row_reduction", "column_reduction", "sweep"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace jit::codegen
