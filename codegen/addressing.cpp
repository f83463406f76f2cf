#include "codegen/addressing.h"

namespace jit::codegen {
namespace {

Value add_if_any(Value sum, Value term) { return sum.id < 0 ? term : sum + term; }

}  // namespace

std::pair<Size, Value> Addressing::separate(const Size& expression) {
  if (ir::as_affine(expression, nest_.loops().size())) return {expression, {}};
  Size affine = expression.constant_term();
  Value rest;
  for (const auto& [factors, coefficient] : expression.terms()) {
    Size scale = coefficient;
    std::vector<Size::Factor> varying;
    for (const Size::Factor& factor : factors) {
      if (Size(factor).has_indices()) {
        varying.push_back(factor);
      } else {
        scale = scale * Size(factor);
      }
    }
    if (varying.empty() || (varying.size() == 1 && varying[0].operands.empty())) {
      affine = affine + (varying.empty() ? scale : scale * Size(varying[0]));
      continue;
    }
    Value term = value_of(varying[0]);
    for (const Size::Factor& factor : llvm::drop_begin(varying)) term = term * value_of(factor);
    rest = add_if_any(rest, scale == 1 ? term : term * value_of(scale));
  }
  return {affine, rest};
}

Value Addressing::value_of(const Size::Factor& factor) {
  if (factor.operands.empty()) return value_of(Size(factor));
  const Value first = value_of(factor.operands[0]);
  if (factor.operands.size() == 1) return maximum(first, 0);
  const std::int64_t divisor = factor.operands[1].constant().value_or(0);
  if (divisor > 0 && llvm::isPowerOf2_64(divisor)) return first >> llvm::Log2_64(divisor);
  const std::array operands{first, value_of(factor.operands[1])};
  return lower_map(MapKind::floor_divide, operands, int64, lowering_);
}

Value Addressing::value_of(const Size& expression) {
  const auto [affine, rest] = separate(expression);
  if (affine == 0 && rest.id >= 0) return rest;
  if (const std::optional<std::int64_t> constant = affine.constant())
    return add_if_any(rest, builder_.constant(Scalar::of(*constant)));
  const auto access = static_cast<std::uint64_t>(nest_.add_access(-1, affine));
  return add_if_any(rest, builder_.add({.prim = Prim::iota, .dtype = int64, .immediate = access}));
}

Value Addressing::is_within(Value index, const Size& size) {
  return convert(index, uint64) < convert(value_of(size), uint64);
}

Addressing::Place Addressing::place(int buffer, const Size& offset) {
  const auto [affine, rest] = separate(offset);
  Place place{nest_.add_access(buffer, affine), rest};
  if (const auto& excess = nest_.excess(); excess && excess->concerns(offset))
    bound(place, excess->index, excess->extent);
  return place;
}

void Addressing::require(Place& place, Value condition) {
  place.condition = place.condition.id < 0 ? condition : place.condition & condition;
}

void Addressing::bound(Place& place, const Size& index, const Size& size) {
  if (!ir::stays_within(index, size, nest_.loops()))
    require(place, is_within(value_of(index), size));
}

void Addressing::move(Place& place, Value position, const Size& size, const Size& stride) {
  require(place, is_within(position, size));
  place.offset = add_if_any(place.offset, stride == 1 ? position : position * value_of(stride));
}

Value Addressing::load(DType dtype, const Place& place) {
  return builder_.add({Prim::load,
                       dtype,
                       {place.offset.id, place.condition.id, -1},
                       static_cast<std::uint64_t>(place.access)});
}

}  // namespace jit::codegen
