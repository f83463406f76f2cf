#include "codegen/cpu/pass_gate.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/OptBisect.h>

namespace jit::codegen::cpu {
namespace {

class Gate final : public llvm::OptPassGate {
  bool isEnabled() const override { return true; }

  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*subject*/) const override {
    return pass != "Loop Strength Reduction" && pass != "post-RA-sched";
  }
};

}  // namespace

void skip_needless_passes(llvm::LLVMContext& context) {
  static auto* const gate = new Gate;
  context.setOptPassGate(*gate);
}

}  // namespace jit::codegen::cpu
