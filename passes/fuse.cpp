#include "passes/kernel_writer.h"

namespace jit::passes {
namespace {

/// Copies each operand that needs memory of its own and has none: an output that is an input or a
/// repeat, the base that a scatter writes into, and a strided input that cuBLASLt might not take.
void insert_copies(ir::GraphOp graph, const Options& options) {
  llvm::DenseSet<mlir::Value> outputs;
  const auto needs_copy = [&](mlir::OpOperand& operand) {
    const mlir::Value value = operand.get();
    const bool is_input = value.getDefiningOp() == nullptr;
    mlir::Operation* user = operand.getOwner();
    if (llvm::isa<ir::YieldOp>(user)) return is_input || !outputs.insert(value).second;
    if (llvm::isa<ir::MatmulOp>(user)) return options.for_gpu && !ir::known_strides(value);
    return llvm::isa<ir::ScatterOp>(user) && operand.getOperandNumber() == 0 &&
           (is_input || !value.hasOneUse());
  };
  for (mlir::Operation& op : *graph.getBody()) {
    for (mlir::OpOperand& operand : op.getOpOperands()) {
      if (!needs_copy(operand)) continue;
      mlir::OpBuilder builder(&op);
      operand.set(ir::copy(builder, op.getLoc(), operand.get()));
    }
  }
}

}  // namespace

void fuse(ir::GraphOp graph, const Options& options) {
  insert_copies(graph, options);
  mlir::Operation* yield = &graph.getBody()->back();
  Stored stored;
  for (const Group& group : plan_fusion(graph, options))
    write_kernel(mlir::OpBuilder(yield), group, options, stored);
  for (mlir::OpOperand& output : yield->getOpOperands()) output.set(stored.at(output.get()));
  remove_dead_code(graph, options);
}

}  // namespace jit::passes
