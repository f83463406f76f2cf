#include "passes/passes.h"

namespace jit::passes {

void remove_dead_code(ir::GraphOp graph, const Options& /*options*/) {
  for (mlir::Operation& op : llvm::make_early_inc_range(llvm::reverse(*graph.getBody()))) {
    if (mlir::isOpTriviallyDead(&op)) op.erase();
  }
}

}  // namespace jit::passes
