#include "frontends/cpp/promotion.h"

#include <algorithm>
#include <tuple>

#include "base/errors.h"
#include "frontends/cpp/op.h"

namespace jit::detail {
namespace {

/// The narrowest dtype that holds both, which are of one kind.
DType join(DType a, DType b) {
  if (a == b) return a;
  if (is_float(a)) return is_half(a) && is_half(b) ? float32 : std::max(a, b);
  if (is_signed_integer(a) == is_signed_integer(b)) return std::max(a, b);
  const auto [with_sign, without] = std::minmax(a, b);
  if (without == uint64) fail("no dtype holds both {} and {}; cast one with astype", a, b);
  return integer_dtype(std::max(bit_width(with_sign), 2 * bit_width(without)), true);
}

bool all_weak(std::span<const Traced> operands) {
  return std::ranges::all_of(operands, &Traced::is_weak);
}

}  // namespace

DType firm_dtype(DType dtype, bool is_weak) { return is_weak && is_float(dtype) ? float32 : dtype; }

DType common_dtype(std::span<const Traced> operands) {
  // Only the highest kind has a say. Within it, tensors with axes outrank those without, and those
  // outrank numbers.
  const auto standing = [](const Traced& operand) {
    return std::tuple(kind_of(operand.dtype), !operand.is_weak, !operand.shape->empty());
  };
  const Traced& leader = *std::ranges::max_element(operands, {}, standing);
  DType dtype = leader.dtype;
  for (const Traced& operand : operands) {
    if (standing(operand) != standing(leader)) continue;
    dtype = leader.is_weak ? std::max(dtype, operand.dtype) : join(dtype, operand.dtype);
  }
  return firm_dtype(dtype, leader.is_weak && !all_weak(operands));
}

DType common_dtype(std::span<const Tensor> tensors) {
  std::vector<Sizes> shapes;
  std::vector<Traced> types;
  shapes.reserve(tensors.size());
  types.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    const auto* traced = Access::get<Traced>(tensor);
    types.push_back(
        {.dtype = tensor.dtype(),
         .shape = &shapes.emplace_back(shape_of(tensor)),
         .is_weak = traced != nullptr ? traced->is_weak : as_number(tensor) != nullptr});
  }
  return common_dtype(types);
}

bool broadcast_with(Assumptions& sizes, Sizes& result, const Sizes& shape, SourceLine where) {
  if (shape.size() > result.size()) result.insert(result.begin(), shape.size() - result.size(), 1);
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    Size& size = result[result.size() - back];
    const Size& other = shape[shape.size() - back];
    if (size == other || sizes.resolve(other) == 1) continue;
    if (sizes.resolve(size) != 1 && sizes.require_equal(size, other, where)) continue;
    if (sizes.require_broadcastable(size, where)) {
      size = other;
    } else if (!sizes.require_broadcastable(other, where)) {
      return false;
    }
  }
  return true;
}

Sizes common_shape(Trace& trace, std::span<const Traced> operands) {
  Assumptions& sizes = trace.sizes();
  Sizes result = *operands[0].shape;
  for (const Traced& operand : operands.subspan(1)) {
    if (broadcast_with(sizes, result, *operand.shape, trace.where)) continue;
    std::string shapes;
    for (const Traced& each : operands)
      shapes += (shapes.empty() ? "" : " and ") + sizes.describe(*each.shape);
    fail("shapes {} do not broadcast", shapes);
  }
  runtime::Extents hints;
  for (const Size& size : result) hints.push_back(sizes.is_known(size) ? sizes.hint(size) : 1);
  runtime::checked_bytes(operands.back().dtype, hints);
  return result;
}

Sizes broadcast_map(Assumptions& sizes, const Sizes& from, const Sizes& to, SourceLine where) {
  Sizes indices;
  for (std::size_t axis = 0; axis < from.size() && from.size() <= to.size(); ++axis) {
    const std::size_t target = axis + to.size() - from.size();
    if (sizes.resolve(from[axis]) != 1 && sizes.require_equal(from[axis], to[target], where)) {
      indices.push_back(Size::index(static_cast<int>(target)));
    } else if (sizes.require_broadcastable(from[axis], where)) {
      indices.emplace_back(0);
    }
  }
  if (indices.size() != from.size()) {
    fail("shape {} does not broadcast to {}", sizes.describe(from), sizes.describe(to));
  }
  return indices;
}

Traced broadcast(Trace& trace, const Traced& x, const Sizes& shape) {
  Assumptions& sizes = trace.sizes();
  if (*x.shape == shape || sizes.resolve(*x.shape) == sizes.resolve(shape)) return x;
  return trace.view(x, broadcast_map(sizes, *x.shape, shape, trace.where), shape);
}

Traced apply_map(Trace& trace, MapKind kind, std::vector<Traced> operands) {
  const bool is_weak = all_weak(operands);
  const std::span values = std::span(operands).subspan(kind == MapKind::where ? 1 : 0);
  DType dtype = common_dtype(values);
  const bool turns_float = info(kind).operands == MapInfo::kFloats && !is_float(dtype);
  if (turns_float) dtype = float64;
  if (!is_weak && (turns_float || all_weak(values))) dtype = firm_dtype(dtype, true);
  if (!info(kind).accepts(dtype)) fail("it is not defined on {}", firm_dtype(dtype, is_weak));

  const Sizes shape = common_shape(trace, operands);
  for (Traced& operand : operands) {
    const bool is_condition = kind == MapKind::where && &operand == operands.data();
    operand = broadcast(trace, trace.cast(operand, is_condition ? bool_ : dtype), shape);
  }
  Traced result = trace.map(kind, operands);
  result.is_weak = is_weak;
  return result;
}

}  // namespace jit::detail
