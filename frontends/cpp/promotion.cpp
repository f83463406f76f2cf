#include "frontends/cpp/promotion.h"

#include <algorithm>
#include <array>

#include "base/errors.h"

namespace jit::detail {
namespace {

/// The narrowest dtype that holds both.
DType join(DType a, DType b) {
  if (a == b) return a;
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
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
  // Tensors with axes, tensors without, and numbers. A later class counts only if its kind is
  // higher.
  std::array<std::optional<DType>, 3> classes;
  for (const Traced& operand : operands) {
    std::optional<DType>& dtype = classes[operand.is_weak ? 2 : operand.shape->empty() ? 1 : 0];
    const DType so_far = dtype.value_or(operand.dtype);
    dtype = operand.is_weak ? std::max(so_far, operand.dtype) : join(so_far, operand.dtype);
  }
  if (classes[2] && !all_weak(operands)) classes[2] = firm_dtype(*classes[2], true);
  std::optional<DType> result;
  for (const std::optional<DType>& dtype : classes) {
    if (dtype && (!result || kind_of(*dtype) > kind_of(*result))) result = dtype;
  }
  return *result;
}

Sizes common_shape(Trace& trace, std::span<const Traced> operands) {
  Assumptions& sizes = trace.sizes();
  Sizes result = *operands[0].shape;
  for (const Traced& operand : operands.subspan(1)) {
    const Sizes& shape = *operand.shape;
    if (shape.size() > result.size())
      result.insert(result.begin(), shape.size() - result.size(), 1);
    for (std::size_t back = 1; back <= shape.size(); ++back) {
      Size& size = result[result.size() - back];
      const Size& other = shape[shape.size() - back];
      if (size == other || sizes.resolve(other) == 1) continue;
      if (sizes.resolve(size) != 1 && sizes.require_equal(size, other, trace.where)) continue;
      if (sizes.require_broadcastable(size, trace.where)) {
        size = other;
      } else if (!sizes.require_broadcastable(other, trace.where)) {
        std::string shapes;
        for (const Traced& each : operands)
          shapes += (shapes.empty() ? "" : " and ") + sizes.describe(*each.shape);
        fail("shapes {} do not broadcast", shapes);
      }
    }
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
  if (info(kind).operands == MapInfo::kFloats && !is_float(dtype)) dtype = float64;
  if (!is_weak && (all_weak(values) || dtype != common_dtype(values)))
    dtype = firm_dtype(dtype, true);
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
