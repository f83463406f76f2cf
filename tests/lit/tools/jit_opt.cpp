// mlir-opt for the jit dialect: `jit-opt --simplify --cse FILE`.

#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include "passes/pack_broadcasts.h"
#include "passes/passes.h"
#include "passes/split_off_setup.h"

namespace {

llvm::cl::opt<bool> fast_math("fast-math", llvm::cl::desc("Options::fast_math"));
llvm::cl::opt<bool> no_fusion("no-fusion", llvm::cl::desc("Options::fuse = false"));
llvm::cl::opt<bool> for_gpu("for-gpu", llvm::cl::desc("Plan as for CUDA"));
llvm::cl::opt<std::int64_t> patch_bytes("patch-bytes", llvm::cl::desc("Options::patch_bytes"),
                                        llvm::cl::init(jit::passes::Options().patch_bytes));

/// Gives a pass, which is a plain function, the form that MLIR's driver takes.
template <void (*Run)(jit::ir::GraphOp, const jit::passes::Options&)>
class Adapter : public mlir::PassWrapper<Adapter<Run>, mlir::OperationPass<mlir::ModuleOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Adapter)

  explicit Adapter(llvm::StringRef flag) : flag_(flag) {}
  llvm::StringRef getArgument() const override { return flag_; }

  void runOnOperation() override {
    for (auto graph : this->getOperation().template getOps<jit::ir::GraphOp>()) {
      Run(graph, {fast_math, !no_fusion, for_gpu, patch_bytes});
    }
  }

 private:
  llvm::StringRef flag_;
};

template <jit::passes::Pass Run>
void on_each_body(jit::ir::GraphOp graph, const jit::passes::Options& options) {
  run_pass(Run, graph, options);
}

void put_setup_in_front(jit::ir::GraphOp graph, const jit::passes::Options& /*options*/) {
  if (auto setup = jit::passes::split_off_setup(graph))
    mlir::OpBuilder(graph).insert(setup.release());
}

template <auto Run>
void add_pass(llvm::StringRef flag) {
  mlir::registerPass([flag] { return std::make_unique<Adapter<Run>>(flag); });
}

}  // namespace

int main(int argc, char** argv) {
  using namespace jit::passes;
  add_pass<on_each_body<eliminate_common_subexpressions>>("cse");
  add_pass<on_each_body<simplify>>("simplify");
  add_pass<on_each_body<remove_dead_code>>("remove-dead-code");
  add_pass<optimize>("optimize");
  add_pass<on_each_body<expand_convolutions>>("expand-convolutions");
  add_pass<on_each_body<guard_bounds>>("guard-bounds");
  add_pass<on_each_body<form_bands>>("form-bands");
  add_pass<on_each_body<expand_small_matmuls>>("expand-small-matmuls");
  add_pass<on_each_body<split_reductions>>("split-reductions");
  add_pass<on_each_body<pack_broadcasts>>("pack-broadcasts");
  add_pass<on_each_body<choose_layouts>>("choose-layouts");
  add_pass<on_each_body<fuse>>("fuse");
  add_pass<put_setup_in_front>("split-off-setup");

  mlir::DialectRegistry registry;
  registry.insert<jit::ir::JitDialect>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "fusejit's passes\n", registry));
}
