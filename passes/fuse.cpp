// Turns the planner's groups into kernel ops.

#include "passes/fusion_planner.h"

namespace jit::passes {
namespace {

using Stored = llvm::DenseMap<mlir::Value, mlir::Value>;

/// Puts an identity view before each output that is an input or a repeat, so that it is copied.
void give_outputs_their_own_ops(ir::YieldOp yield) {
  mlir::OpBuilder builder(yield);
  llvm::DenseSet<mlir::Value> seen;
  for (mlir::OpOperand& output : yield->getOpOperands()) {
    const mlir::Value value = output.get();
    if (value.getDefiningOp() != nullptr && seen.insert(value).second) continue;
    const Sizes& shape = ir::shape_of(value);
    output.set(ir::view(builder, yield.getLoc(), value, identity_map(shape.size()), shape));
  }
}

class KernelWriter {
 public:
  KernelWriter(mlir::OpBuilder builder, Stored& stored) : builder_(builder), stored_(stored) {}

  void write(const Group& group) {
    llvm::SmallVector<mlir::Type> types;
    llvm::SmallVector<llvm::StringRef> reasons;
    for (const auto& [tensor, reason] : group.stores) {
      types.push_back(tensor.getType());
      reasons.emplace_back(reason);
    }
    const mlir::Location location = group.stores.back().tensor.getLoc();
    auto kernel =
        ir::KernelOp::create(builder_, location, types, builder_.getStrArrayAttr(reasons));
    builder_.createBlock(&kernel.getRegion());

    for (const Element& element : group.computed) compute(element);
    llvm::SmallVector<mlir::Value> elements;
    for (const auto& [tensor, reason] : group.stores) {
      elements.push_back(get(Element::own(tensor), tensor.getLoc()));
    }
    ir::YieldOp::create(builder_, location, elements);
    for (const auto& [store, result] : llvm::zip(group.stores, kernel.getResults())) {
      stored_[store.tensor] = result;
    }
  }

 private:
  mlir::Type element_type(mlir::Value tensor) {
    return ir::TensorType::get(builder_.getContext(), ir::dtype_of(tensor), {});
  }

  void compute(const Element& element) {
    auto op = element.tensor.getDefiningOp<ir::MapOp>();
    llvm::SmallVector<mlir::Value, 3> operands;
    for (const mlir::Value operand : op.getInputs()) {
      operands.push_back(get({operand, element.indices}, op.getLoc()));
    }
    values_[element.key()] =
        ir::MapOp::create(builder_, op.getLoc(), element_type(op), op.getKind(), operands);
  }

  /// What has not been computed is a leaf of the kernel, and is made on first use.
  mlir::Value get(Element element, mlir::Location user) {
    element = element.behind_views();
    mlir::Value& value = values_[element.key()];
    if (value) return value;

    const auto [tensor, indices] = element;
    if (const std::optional<Scalar> constant = ir::constant_value(tensor)) {
      value = ir::constant(builder_, tensor.getLoc(), *constant, {});
    } else if (auto iota = tensor.getDefiningOp<ir::IotaOp>()) {
      value = ir::iota(builder_, tensor.getLoc(), iota.getFormula()[0].at(indices.getSizes()), {});
    } else {
      const mlir::Value source = stored_.lookup_or(tensor, tensor);
      value = ir::ReadOp::create(builder_, user, element_type(tensor), source, indices);
    }
    return value;
  }

  mlir::OpBuilder builder_;
  Stored& stored_;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Attribute>, mlir::Value> values_;
};

}  // namespace

void fuse(ir::GraphOp graph, const Options& options) {
  auto yield = llvm::cast<ir::YieldOp>(graph.getBody()->back());
  give_outputs_their_own_ops(yield);

  Stored stored;
  for (const Group& group : plan_fusion(graph, options)) {
    KernelWriter(mlir::OpBuilder(yield), stored).write(group);
  }
  for (mlir::OpOperand& output : yield->getOpOperands()) output.set(stored.at(output.get()));
  remove_dead_code(graph, options);
}

}  // namespace jit::passes
