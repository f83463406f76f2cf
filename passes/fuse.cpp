#include "passes/fusion_rules.h"
#include "passes/kernel_writer.h"

namespace jit::passes {
namespace {

/// Copies each operand that needs memory of its own and has none: an output that is an input or a
/// repeat, the base that a scatter writes into, a strided input that cuBLASLt might not take, and
/// what a loop carries or slices, or a collective sends, unless it lies densely in memory.
void insert_copies(mlir::Block& body, const Options& options) {
  llvm::DenseSet<mlir::Value> outputs;
  const auto needs_copy = [&](mlir::OpOperand& operand) {
    const mlir::Value value = operand.get();
    const bool is_input = value.getDefiningOp() == nullptr;
    mlir::Operation* user = operand.getOwner();
    if (llvm::isa<ir::YieldOp>(user)) return is_input || !outputs.insert(value).second;
    const auto is_loose = [&] {
      return is_input && (!ir::is_dense(value) || ir::input_of(value).value().number);
    };
    if (auto loop = llvm::dyn_cast<ir::LoopOp>(user))
      return !loop.isInvariant(operand.getOperandNumber()) && is_loose();
    if (llvm::isa<ir::CollectiveOp>(user)) return is_loose();
    if (llvm::isa<ir::ConvOp>(user)) return !ir::is_dense(value);
    if (llvm::isa<ir::MatmulOp>(user)) return options.for_gpu && !ir::known_strides(value);
    return llvm::isa<ir::ScatterOp>(user) && operand.getOperandNumber() == 0 &&
           (is_input || !value.hasOneUse());
  };
  for (mlir::Operation& op : body) {
    for (mlir::OpOperand& operand : op.getOpOperands()) {
      if (!needs_copy(operand)) continue;
      mlir::OpBuilder builder(&op);
      operand.set(ir::copy(builder, op.getLoc(), operand.get()));
    }
  }
}

/// Puts each comparison with a constant right behind what it compares. The planner then comes to it
/// after that tensor's other readers, one of which may store it.
void hoist_comparisons(mlir::Block& body) {
  for (mlir::Operation& op : llvm::make_early_inc_range(body)) {
    const mlir::Value compared = compared_tensor(&op);
    if (!compared || compared.getDefiningOp() == nullptr || compared.hasOneUse()) continue;
    op.moveAfter(compared.getDefiningOp());
    for (const mlir::Value constant : op.getOperands()) {
      if (constant != compared) constant.getDefiningOp()->moveBefore(&body.front());
    }
  }
}

}  // namespace

void fuse(mlir::Block& body, const Options& options) {
  insert_copies(body, options);
  hoist_comparisons(body);
  mlir::Operation* yield = &body.back();
  Stored stored;
  const auto read_stored = [&](mlir::Operation* op) {
    for (mlir::OpOperand& x : op->getOpOperands()) x.set(stored.lookup_or(x.get(), x.get()));
  };
  for (const Group& group : plan_fusion(body, options)) {
    if (group.whole != nullptr) {
      group.whole->moveBefore(yield);
      read_stored(group.whole);
    } else {
      write_kernel(mlir::OpBuilder(yield), group, options, stored);
    }
  }
  read_stored(yield);
  remove_dead_code(body, options);
}

}  // namespace jit::passes
