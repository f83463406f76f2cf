#include <algorithm>
#include <cmath>

#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"

namespace jit {
namespace {

using detail::Access;
using detail::Trace;
using detail::Traced;
using Operands = std::span<const Traced>;

/// Numbers among themselves give a number, outside a trace as inside.
Tensor elementwise(std::string_view name, std::initializer_list<const Operand*> operands,
                   const detail::OpBody& body) {
  std::vector<Tensor> tensors;
  for (const Operand* operand : operands) tensors.push_back(Access::tensor(*operand));
  const detail::Op op{name, Access::where(**operands.begin())};
  if (Trace::current() != nullptr || !std::ranges::all_of(tensors, detail::as_number)) {
    return run_op(op, tensors, body);
  }
  const Tensor result = run_op(op, tensors, [&](Trace& trace, Operands numbers) {
    Traced wide = body(trace, numbers);
    wide.is_weak = false;
    return wide;
  });
  switch (result.dtype()) {
    case bool_: return result.item<bool>(op.where);
    case int64: return result.item<std::int64_t>(op.where);
    case uint64: return result.item<std::uint64_t>(op.where);
    default: return result.item<double>(op.where);
  }
}

Tensor primitive(MapKind kind, std::string_view name,
                 std::initializer_list<const Operand*> operands) {
  return elementwise(name, operands, [kind](Trace& trace, Operands x) {
    return apply_map(trace, kind, {x.begin(), x.end()});
  });
}

Tensor logical(MapKind kind, std::string_view name,
               std::initializer_list<const Operand*> operands) {
  return elementwise(name, operands, [kind](Trace& trace, Operands x) {
    std::vector<Traced> truths;
    for (const Traced& operand : x) {
      truths.push_back(trace.cast(operand, bool_));
      truths.back().is_weak = operand.is_weak;
    }
    return apply_map(trace, kind, truths);
  });
}

/// Compares the magnitude with infinity, which no integer reaches.
Tensor compare_with_infinity(MapKind kind, std::string_view name, const Operand& operand) {
  return elementwise(name, {&operand}, [kind](Trace& trace, Operands x) {
    return apply_map(trace, kind, {apply_map(trace, MapKind::abs, {x[0]}), trace.lift(INFINITY)});
  });
}

}  // namespace

Operand detail::beside(const Operand& other, const Tensor& tensor) {
  return {tensor, Access::where(other)};
}

#define JIT_UNARY(name) \
  Tensor name(const Operand& x) { return primitive(MapKind::name, #name, {&x}); }
#define JIT_BINARY(name)                              \
  Tensor name(const Operand& a, const Operand& b) {   \
    return primitive(MapKind::name, #name, {&a, &b}); \
  }

JIT_UNARY(abs)
JIT_UNARY(acos)
JIT_UNARY(acosh)
JIT_UNARY(asin)
JIT_UNARY(asinh)
JIT_UNARY(atan)
JIT_UNARY(atanh)
JIT_UNARY(bitwise_invert)
JIT_UNARY(ceil)
JIT_UNARY(cos)
JIT_UNARY(cosh)
JIT_UNARY(erf)
JIT_UNARY(exp)
JIT_UNARY(expm1)
JIT_UNARY(floor)
JIT_UNARY(log)
JIT_UNARY(log10)
JIT_UNARY(log1p)
JIT_UNARY(log2)
JIT_UNARY(negative)
JIT_UNARY(round)
JIT_UNARY(rsqrt)
JIT_UNARY(sign)
JIT_UNARY(signbit)
JIT_UNARY(sin)
JIT_UNARY(sinh)
JIT_UNARY(sqrt)
JIT_UNARY(tan)
JIT_UNARY(tanh)
JIT_UNARY(trunc)

JIT_BINARY(add)
JIT_BINARY(atan2)
JIT_BINARY(bitwise_and)
JIT_BINARY(bitwise_left_shift)
JIT_BINARY(bitwise_or)
JIT_BINARY(bitwise_right_shift)
JIT_BINARY(bitwise_xor)
JIT_BINARY(copysign)
JIT_BINARY(divide)
JIT_BINARY(equal)
JIT_BINARY(floor_divide)
JIT_BINARY(hypot)
JIT_BINARY(less)
JIT_BINARY(less_equal)
JIT_BINARY(logaddexp)
JIT_BINARY(maximum)
JIT_BINARY(minimum)
JIT_BINARY(multiply)
JIT_BINARY(nextafter)
JIT_BINARY(not_equal)
JIT_BINARY(pow)
JIT_BINARY(remainder)
JIT_BINARY(subtract)

#undef JIT_UNARY
#undef JIT_BINARY

Tensor greater(const Operand& a, const Operand& b) {
  return primitive(MapKind::less, "greater", {&b, &a});
}
Tensor greater_equal(const Operand& a, const Operand& b) {
  return primitive(MapKind::less_equal, "greater_equal", {&b, &a});
}
Tensor square(const Operand& x) { return primitive(MapKind::multiply, "square", {&x, &x}); }
Tensor isnan(const Operand& x) { return primitive(MapKind::not_equal, "isnan", {&x, &x}); }
Tensor isinf(const Operand& x) { return compare_with_infinity(MapKind::equal, "isinf", x); }
Tensor isfinite(const Operand& x) { return compare_with_infinity(MapKind::less, "isfinite", x); }

Tensor logical_not(const Operand& x) {
  return logical(MapKind::bitwise_invert, "logical_not", {&x});
}
Tensor logical_and(const Operand& a, const Operand& b) {
  return logical(MapKind::bitwise_and, "logical_and", {&a, &b});
}
Tensor logical_or(const Operand& a, const Operand& b) {
  return logical(MapKind::bitwise_or, "logical_or", {&a, &b});
}
Tensor logical_xor(const Operand& a, const Operand& b) {
  return logical(MapKind::bitwise_xor, "logical_xor", {&a, &b});
}

// It takes no Operand, which would tie with the conversion to bool.
Tensor operator!(const Tensor& x) { return logical_not({x, detail::origin_of(x)}); }

Tensor positive(const Operand& x) {
  return elementwise("positive", {&x}, [](Trace&, Operands operands) { return operands[0]; });
}

Tensor reciprocal(const Operand& x) {
  const Operand one(1, Access::where(x));
  return primitive(MapKind::divide, "reciprocal", {&one, &x});
}

Tensor where(const Operand& condition, const Operand& a, const Operand& b) {
  return primitive(MapKind::where, "where", {&condition, &a, &b});
}

Tensor clip(const Operand& x, const std::optional<Operand>& min,
            const std::optional<Operand>& max) {
  if (!min && !max) return positive(x);
  if (!min) return primitive(MapKind::minimum, "clip to max", {&x, &*max});
  if (!max) return primitive(MapKind::maximum, "clip to min", {&x, &*min});
  return elementwise("clip", {&x, &*min, &*max}, [](Trace& trace, Operands operands) {
    // All three promote at once: two at a time could round or wrap before the third widens.
    const bool is_weak = std::ranges::all_of(operands, &Traced::is_weak);
    Traced value = trace.cast(operands[0], detail::common_dtype(operands));
    for (const int bound : {1, 2}) {
      value = apply_map(trace, bound == 1 ? MapKind::maximum : MapKind::minimum,
                        {value, trace.cast(operands[bound], value.dtype)});
    }
    value.is_weak = is_weak;
    return value;
  });
}

Tensor astype(const Operand& x, DType dtype) {
  return run_op(
      detail::Op{"astype", Access::where(x), to_string(dtype)}, {Access::tensor(x)},
      [dtype](Trace& trace, Operands operands) { return trace.cast(operands[0], dtype); });
}

}  // namespace jit
