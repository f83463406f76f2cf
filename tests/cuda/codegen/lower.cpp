#include "cuda/codegen/lower.h"

#include "ir/graph.h"
#include "passes/passes.h"

namespace jit::test {

codegen::Outline lower(const Program& program, const codegen::cuda::Gpu& gpu, bool fast_math) {
  const ir::Graph graph = ir::Graph::parse(program.dump(Stage::traced), "traced.mlir");
  const passes::Options options{.fast_math = fast_math, .for_gpu = true};
  passes::optimize(graph.op(), options);
  passes::make_kernels(graph.op(), options);
  return codegen::build_plan(graph.op(), make_generator(gpu)->lowering(fast_math));
}

}  // namespace jit::test
