#include "passes/pack_broadcasts.h"
#include "passes/passes.h"

namespace jit::passes {

void run_pass(Pass pass, ir::GraphOp graph, const Options& options) {
  for (llvm::SmallVector<mlir::Block*> bodies{graph.getBody()}; !bodies.empty();) {
    mlir::Block& body = *bodies.pop_back_val();
    pass(body, options);
    for (auto loop : body.getOps<ir::LoopOp>()) bodies.push_back(loop.getBody());
  }
}

void optimize(ir::GraphOp graph, const Options& options) {
  // First, so that identities such as `x - x` see that their operands are equal.
  run_pass(eliminate_common_subexpressions, graph, options);
  run_pass(simplify, graph, options);
  run_pass(eliminate_common_subexpressions, graph, options);
  run_pass(remove_dead_code, graph, options);
}

void make_kernels(ir::GraphOp graph, const Options& options) {
  run_pass(choose_layouts, graph, options);
  run_pass(expand_convolutions, graph, options);
  run_pass(guard_bounds, graph, options);
  run_pass(form_bands, graph, options);
  run_pass(expand_small_matmuls, graph, options);
  run_pass(split_reductions, graph, options);
  run_pass(pack_broadcasts, graph, options);
  run_pass(fuse, graph, options);
}

}  // namespace jit::passes
