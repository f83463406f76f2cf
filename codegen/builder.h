#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/scalar.h"
#include "codegen/instruction.h"

namespace jit::codegen {

class Builder;

/// The result of an instruction. Operators on it append instructions, so a lowering reads as the
/// formula that it is. A number beside a Value becomes a constant of that Value's dtype.
struct Value {
  Builder* builder = nullptr;
  int id = -1;

  DType dtype() const;
  std::optional<Scalar> constant() const;

  /// A constant of this value's dtype.
  template <Element T>
  Value like(T number) const {
    return like(Scalar::of(number));
  }
  Value like(Scalar number) const;
  Value like(Value value) const { return value; }
};

/// Collects instructions. Asking for an equal one again gives the same Value.
class Builder {
 public:
  Value add(const Instruction& instruction);
  Value constant(Scalar value);
  const std::vector<Instruction>& instructions() const { return instructions_; }

 private:
  std::vector<Instruction> instructions_;
  std::map<Instruction, int> ids_;
};

/// Appends `prim`; the result has the dtype of the last operand, or bool for a comparison.
Value apply(Prim prim, Value a, Value b = {}, Value c = {});

Value convert(Value x, DType dtype);
Value bitcast(Value x, DType dtype);
/// The bits of a float, as the unsigned integer of its width.
Value bits_of(Value x);

/// The target's maths library.
Value call(LibraryFunction function, Value a, Value b = {});
/// `condition ? function(x) : otherwise`, fast while the condition is rare.
Value call_where(Value condition, LibraryFunction function, Value x, Value otherwise);

template <class A, class B>
concept AnyValue = std::is_same_v<A, Value> || std::is_same_v<B, Value>;

template <class A, class B>
Value typed_one(A a, B b) {
  if constexpr (std::is_same_v<A, Value>) {
    return a;
  } else {
    return b;
  }
}

#define JIT_BINARY(name, prim, first, second)                        \
  template <class A, class B>                                        \
    requires AnyValue<A, B>                                          \
  Value name(A a, B b) {                                             \
    const Value typed = typed_one(a, b);                             \
    return apply(Prim::prim, typed.like(first), typed.like(second)); \
  }
JIT_BINARY(operator+, add, a, b)
JIT_BINARY(operator-, subtract, a, b)
JIT_BINARY(operator*, multiply, a, b)
JIT_BINARY(operator/, divide, a, b)
JIT_BINARY(operator&, bit_and, a, b)
JIT_BINARY(operator|, bit_or, a, b)
JIT_BINARY(operator^, bit_xor, a, b)
JIT_BINARY(operator<<, shift_left, a, b)
JIT_BINARY(operator>>, shift_right, a, b)
JIT_BINARY(operator==, equal, a, b)
JIT_BINARY(operator!=, not_equal, a, b)
JIT_BINARY(operator<, less, a, b)
JIT_BINARY(operator<=, less_equal, a, b)
JIT_BINARY(operator>, less, b, a)
JIT_BINARY(operator>=, less_equal, b, a)
JIT_BINARY(maximum, maximum, a, b)
JIT_BINARY(minimum, minimum, a, b)
JIT_BINARY(copysign, copysign, a, b)
#undef JIT_BINARY

template <class A, class B>
  requires AnyValue<A, B>
Value select(Value condition, A a, B b) {
  const Value typed = typed_one(a, b);
  return apply(Prim::select, condition, typed.like(a), typed.like(b));
}

/// `a * b + c`, rounded once.
template <class B, class C>
Value fma(Value a, B b, C c) {
  return apply(Prim::fma, a, a.like(b), a.like(c));
}

Value operator-(Value x);
/// Flips every bit; on a bool, that is not.
inline Value operator~(Value x) { return x ^ -1; }
inline Value abs(Value x) { return apply(Prim::abs, x); }
inline Value sqrt(Value x) { return apply(Prim::sqrt, x); }
inline Value floor(Value x) { return apply(Prim::floor, x); }
inline Value round(Value x) { return apply(Prim::round, x); }
inline Value is_nan(Value x) { return apply(Prim::not_equal, x, x); }

}  // namespace jit::codegen
