#include "ir/loop.h"
#include "passes/passes.h"

namespace jit::passes {
namespace {

void erase_dead_ops(mlir::Block& body) {
  for (mlir::Operation& op : llvm::make_early_inc_range(llvm::reverse(body))) {
    if (mlir::isOpTriviallyDead(&op)) op.erase();
  }
}

/// Replaces the loop by one with only the operands and results that are needed.
void prune(ir::LoopOp loop) {
  const llvm::DenseSet<mlir::Value> live = ir::sources_in(
      loop, [&](unsigned i) { return !loop.getResult(i).use_empty(); },
      [](mlir::Value) { return true; });
  mlir::Block& body = *loop.getBody();
  llvm::BitVector idle_operands;
  llvm::SmallVector<mlir::Value> operands;
  unsigned carries = 0;
  unsigned slices = 0;
  for (const auto [i, argument] : llvm::enumerate(body.getArguments())) {
    idle_operands.push_back(!live.contains(argument));
    if (idle_operands.back()) continue;
    operands.push_back(loop.getOperand(i));
    if (!loop.isInvariant(i)) ++(loop.isCarry(i) ? carries : slices);
  }
  llvm::BitVector idle_results;
  llvm::SmallVector<mlir::Value> results;
  for (const auto [i, result] : llvm::enumerate(loop.getResults())) {
    idle_results.push_back(loop.isCarry(i) ? idle_operands.test(i) : result.use_empty());
    if (!idle_results.back()) results.push_back(result);
  }
  if (idle_operands.none() && idle_results.none()) return;

  loop.getYield()->eraseOperands(idle_results);
  erase_dead_ops(body);
  body.eraseArguments(idle_operands);
  mlir::OpBuilder builder(loop);
  auto pruned = ir::LoopOp::create(builder, loop.getLoc(), mlir::ValueRange(results).getTypes(),
                                   loop.getCount(), carries, slices, loop.getReverses(), operands);
  pruned->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  pruned.getRegion().takeBody(loop.getRegion());
  for (auto [before, after] : llvm::zip(results, pruned.getResults()))
    before.replaceAllUsesWith(after);
  loop.erase();
}

}  // namespace

void remove_dead_code(mlir::Block& body, const Options& /*options*/) {
  for (mlir::Operation& op : llvm::make_early_inc_range(llvm::reverse(body))) {
    if (llvm::isa<ir::LoopOp>(op) && ir::has_collective(&op)) continue;
    if (mlir::isOpTriviallyDead(&op)) {
      op.erase();
    } else if (auto loop = llvm::dyn_cast<ir::LoopOp>(op)) {
      prune(loop);
    }
  }
}

}  // namespace jit::passes
