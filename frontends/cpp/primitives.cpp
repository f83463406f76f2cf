// Records each op of the dialect.

#include "base/float_mode.h"
#include "frontends/cpp/tracer_state.h"

namespace jit::detail {

Traced Trace::constant(Scalar value, const Sizes& shape) {
  return Ir::wrap(*this, ir::constant(ir_->builder, ir_->location(where), value, shape));
}

Traced Trace::iota(const Size& formula, const Sizes& shape) {
  return Ir::wrap(*this, ir::iota(ir_->builder, ir_->location(where), formula, shape));
}

Traced Trace::map(MapKind kind, std::span<const Traced> operands) {
  llvm::SmallVector<mlir::Value, 3> values;
  for (const Traced& operand : operands) values.push_back(value_of(operand));
  return Ir::wrap(*this, ir::map(ir_->builder, ir_->location(where), kind, values));
}

Traced Trace::cast(const Traced& x, DType dtype) {
  const DefaultFloatMode mode;
  const std::optional<Scalar> value =
      x.dtype != dtype ? ir::constant_value(value_of(x)) : std::nullopt;
  if (value) return constant(value->cast(dtype), *x.shape);
  return Ir::wrap(*this, ir::cast(ir_->builder, ir_->location(where), value_of(x), dtype));
}

Traced Trace::view(const Traced& x, const Sizes& indices, const Sizes& shape) {
  if (const std::optional<Scalar> value = ir::constant_value(value_of(x)))
    return constant(*value, shape);
  return Ir::wrap(*this, ir::view(ir_->builder, ir_->location(where), value_of(x), indices, shape));
}

Traced Trace::reshape(const Traced& x, const Sizes& shape) {
  return ir_->add<ir::ReshapeOp>(*this, x.dtype, shape, value_of(x));
}

Traced Trace::pad(const Traced& x, const Traced& fill, const Sizes& before) {
  return ir_->add<ir::PadOp>(*this, x.dtype, *fill.shape, value_of(x), value_of(fill), before);
}

Traced Trace::reduce(MapKind kind, const Traced& x, std::span<const std::int64_t> axes) {
  return Ir::wrap(*this, ir::reduce(ir_->builder, ir_->location(where), kind, value_of(x),
                                    {axes.data(), axes.size()}));
}

Traced Trace::prefix_sum(const Traced& x, int axis) {
  return ir_->add<ir::PrefixSumOp>(*this, x.dtype, *x.shape, value_of(x), axis);
}

Traced Trace::matmul(const Traced& a, const Traced& b) {
  Sizes shape = *a.shape;
  shape.back() = b.shape->back();
  return ir_->add<ir::MatmulOp>(*this, a.dtype, shape, value_of(a), value_of(b));
}

Traced Trace::position(const Traced& index, const Size& axis_size) {
  return ir_->add<ir::PositionOp>(*this, int64, *index.shape, value_of(index), Sizes{axis_size});
}

Traced Trace::gather(const Traced& x, const Sizes& indices, int axis, const Traced& positions) {
  return ir_->add<ir::GatherOp>(*this, x.dtype, *positions.shape, value_of(x), indices, axis,
                                value_of(positions));
}

Traced Trace::scatter(const Traced& base, int axis, const Traced& positions, const Traced& updates,
                      bool adds) {
  return ir_->add<ir::ScatterOp>(*this, base.dtype, *base.shape, value_of(base), axis,
                                 value_of(positions), value_of(updates), adds);
}

Traced Trace::composite(std::string_view name, std::span<const std::int64_t> parameters,
                        std::span<const Traced> inputs, const Traced& result) {
  return ir_->add<ir::CompositeOp>(*this, result.dtype, *result.shape, llvm::StringRef(name),
                                   Sizes(parameters.begin(), parameters.end()), value_of(result),
                                   llvm::map_to_vector(inputs, value_of));
}

Traced Trace::collective(const Traced& x, const Exchange& exchange, std::span<const Sizes> parts) {
  const auto& [kind, root, ranks, purpose] = exchange;
  Sizes listed;
  for (const Sizes& shape : parts) {
    listed.emplace_back(std::ssize(shape));
    llvm::append_range(listed, shape);
  }
  return ir_->add<ir::CollectiveOp>(
      *this, x.dtype, *x.shape, value_of(x), llvm::StringRef(name_of(kind)), root, ranks, listed,
      purpose.empty() ? mlir::StringAttr() : ir_->builder.getStringAttr(purpose));
}

}  // namespace jit::detail
