#include "passes/simplify_structure.h"

#include <llvm/ADT/TypeSwitch.h>

#include "ir/index_map.h"

namespace jit::passes {
namespace {

using mlir::Value;

bool is_empty(Value value) { return llvm::is_contained(ir::shape_of(value), Size(0)); }

class Simplifier {
 public:
  explicit Simplifier(mlir::Operation* op) : op_(op), builder_(op) {}

  Value run() {
    if (llvm::isa<ir::ConstantOp, ir::CollectiveOp>(op_)) return {};
    if (is_empty(op_->getResult(0))) return zero();
    return llvm::TypeSwitch<mlir::Operation*, Value>(op_)
        .Case([&](ir::CompositeOp op) { return op.getValue(); })
        .Case([&](ir::IotaOp op) { return iota(op.getFormula()[0], true); })
        .Case([&](ir::ViewOp op) { return view(op.getSource(), op.getIndices()); })
        .Case([&](ir::ReshapeOp op) { return reshape(op.getSource()); })
        .Case([&](ir::PadOp op) { return pad(op); })
        .Case([&](ir::ReduceOp op) { return reduce(op); })
        .Case([&](ir::GatherOp op) { return gather(op); })
        .Case([&](ir::MatmulOp op) { return is_empty(op.getA()) ? zero() : Value(); })
        .Case([&](ir::ConvOp op) {
          return is_empty(op.getA()) || is_empty(op.getB()) ? zero() : Value();
        })
        .Case([&](ir::ScatterOp op) { return is_empty(op.getUpdates()) ? op.getBase() : Value(); })
        .Default(Value());
  }

 private:
  DType dtype() const { return ir::dtype_of(op_->getResult(0)); }
  const Sizes& shape() const { return ir::shape_of(op_->getResult(0)); }
  Value constant(Scalar value) { return ir::constant(builder_, op_->getLoc(), value, shape()); }
  Value zero() { return constant(Scalar(dtype(), 0)); }

  Value iota(const Size& formula, bool only_if_constant) {
    if (const auto value = formula.constant()) return constant(Scalar::of(*value));
    return only_if_constant ? Value() : ir::iota(builder_, op_->getLoc(), formula, shape());
  }

  Value view(Value source, Sizes indices) {
    if (const auto value = ir::constant_value(source)) return constant(*value);
    if (auto inner = source.getDefiningOp<ir::IotaOp>())
      return iota(inner.getFormula()[0].at(indices), false);
    if (auto inner = source.getDefiningOp<ir::ViewOp>()) {
      source = inner.getSource();
      indices = ir::compose(inner.getIndices(), indices);
    }
    indices = ir::canonical(indices, shape());
    if (ir::shape_of(source) == shape() &&
        indices == ir::canonical(identity_map(shape().size()), shape())) {
      return source;
    }
    auto op = llvm::dyn_cast<ir::ViewOp>(op_);
    if (op && source == op.getSource() && indices == op.getIndices()) return {};
    return ir::view(builder_, op_->getLoc(), source, indices, shape());
  }

  Value reshape(Value source) {
    if (const auto value = ir::constant_value(source)) return constant(*value);
    if (auto inner = source.getDefiningOp<ir::ReshapeOp>()) source = inner.getSource();
    const auto long_axes = [](Sizes sizes) { return std::erase(sizes, Size(1)), sizes; };
    if (long_axes(ir::shape_of(source)) == long_axes(shape()))
      return view(source, ir::reshape_map(ir::shape_of(source), shape()));
    if (source == op_->getOperand(0)) return {};
    return ir::reshape(builder_, op_->getLoc(), source, shape());
  }

  Value pad(ir::PadOp op) {
    if (is_empty(op.getSource())) return op.getFill();
    const bool covers =
        ir::shape_of(op.getSource()) == shape() && op.getBefore() == Sizes(shape().size(), 0);
    return covers ? op.getSource() : Value();
  }

  /// A table is usually far larger than what is taken from it, so the cast comes second.
  Value gather(ir::GatherOp op) {
    auto cast = op.getSource().getDefiningOp<ir::MapOp>();
    if (!cast || cast.getKind() != MapKind::cast || !cast->hasOneUse()) return {};
    const Value table = cast.getInputs()[0];
    const auto type = ir::TensorType::get(op.getContext(), ir::dtype_of(table), shape());
    const Value taken = ir::GatherOp::create(builder_, op.getLoc(), type, table, op.getIndices(),
                                             op.getAxis(), op.getPositions());
    return ir::cast(builder_, cast.getLoc(), taken, dtype());
  }

  Value reduce(ir::ReduceOp op) {
    if (is_empty(op.getSource())) return constant(identity_of(op.getKind(), dtype()));
    Sizes indices = identity_map(shape().size());
    for (const std::int64_t axis : op.getAxes()) {
      if (ir::shape_of(op.getSource())[axis] != 1) return {};
      indices.insert(indices.begin() + axis, 0);
    }
    const Value element = view(op.getSource(), indices);
    if (op.getKind() != MapKind::add || !is_float(dtype())) return element;
    return ir::map(builder_, op_->getLoc(), MapKind::add, {element, zero()});  // a sum is never -0
  }

  mlir::Operation* op_;
  mlir::OpBuilder builder_;
};

}  // namespace

mlir::Value simplify_structure(mlir::Operation* op) { return Simplifier(op).run(); }

}  // namespace jit::passes
