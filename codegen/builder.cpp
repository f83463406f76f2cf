#include "codegen/builder.h"

namespace jit::codegen {

DType Value::dtype() const { return builder->instructions()[id].dtype; }

std::optional<Scalar> Value::constant() const {
  const Instruction& instruction = builder->instructions()[id];
  if (instruction.prim != Prim::constant) return std::nullopt;
  return Scalar(instruction.dtype, instruction.immediate);
}

Value Value::like(Scalar number) const { return builder->constant(number.cast(dtype())); }

Value Builder::add(const Instruction& instruction) {
  const auto [entry, is_new] = ids_.try_emplace(instruction, instructions_.size());
  if (is_new) instructions_.push_back(instruction);
  return {this, entry->second};
}

Value Builder::constant(Scalar value) {
  return add({.prim = Prim::constant, .dtype = value.dtype(), .immediate = value.bits()});
}

Value apply(Prim prim, Value a, Value b, Value c) {
  const bool compares = prim >= Prim::equal && prim <= Prim::less_equal;
  const Value last = c.id >= 0 ? c : b.id >= 0 ? b : a;
  return a.builder->add({prim, compares ? bool_ : last.dtype(), {a.id, b.id, c.id}});
}

Value convert(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (const std::optional<Scalar> value = x.constant())
    return x.builder->constant(value->cast(dtype));
  return x.builder->add({Prim::convert, dtype, {x.id, -1, -1}});
}

Value bitcast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (const std::optional<Scalar> value = x.constant())
    return x.builder->constant({dtype, value->bits()});
  return x.builder->add({Prim::bitcast, dtype, {x.id, -1, -1}});
}

Value bits_of(Value x) { return bitcast(x, integer_dtype(bit_width(x.dtype()), false)); }

Value call(LibraryFunction function, Value a, Value b) {
  return a.builder->add(
      {Prim::call, a.dtype(), {a.id, b.id, -1}, static_cast<std::uint64_t>(function)});
}

Value call_where(Value condition, LibraryFunction function, Value x, Value otherwise) {
  return x.builder->add({Prim::call_where,
                         x.dtype(),
                         {condition.id, x.id, otherwise.id},
                         static_cast<std::uint64_t>(function)});
}

Value operator-(Value x) { return is_float(x.dtype()) ? apply(Prim::negate, x) : 0 - x; }

std::string library_name(const Instruction& call) {
#define JIT_NAME(name) #name,
  static constexpr std::array names{JIT_LIBRARY_FUNCTIONS(JIT_NAME)};
#undef JIT_NAME
  return std::string(names.at(call.immediate)) + (call.dtype == float32 ? "f" : "");
}

}  // namespace jit::codegen
