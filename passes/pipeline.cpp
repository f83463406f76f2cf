#include "passes/passes.h"

namespace jit::passes {

void optimize(ir::GraphOp graph, const Options& options) {
  // First, so that identities such as `x - x` see that their operands are equal.
  eliminate_common_subexpressions(graph, options);
  simplify(graph, options);
  eliminate_common_subexpressions(graph, options);
  remove_dead_code(graph, options);
}

void make_kernels(ir::GraphOp graph, const Options& options) {
  guard_bounds(graph, options);
  split_reductions(graph, options);
  fuse(graph, options);
}

}  // namespace jit::passes
