#include "cuda/codegen/lower.h"

#include "ir/graph.h"
#include "passes/passes.h"

namespace jit::test {

codegen::Outline lower(const Program& program, const codegen::cuda::Gpu& gpu, bool fast_math) {
  const ir::Graph graph = ir::Graph::parse(program.dump(Stage::traced), "traced.mlir");
  passes::optimize(graph.op(), {fast_math});
  passes::fuse(graph.op(), {fast_math});
  return codegen::build_plan(graph.op(), make_generator(gpu)->lowering(fast_math));
}

}  // namespace jit::test
