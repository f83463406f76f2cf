#include "codegen/cpu/cpu_generator.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Target/TargetMachine.h>

#include "base/errors.h"
#include "codegen/cpu/emit_kernel.h"
#include "codegen/cpu/link.h"
#include "codegen/cpu/matmul/emit_routine.h"
#include "codegen/cpu/matmul/plan_matmuls.h"
#include "codegen/cpu/pass_gate.h"
#include "codegen/cpu/vector_math.h"

namespace jit::codegen::cpu {
namespace {

class CpuUnit final : public Unit {
 public:
  CpuUnit(const Machine& machine, const Registers& registers, std::span<const NamedKernel> kernels,
          std::span<const Plan::Routine> routines)
      : llvm_(machine.lease()), routines_(routines.begin(), routines.end()) {
    module_.setTargetTriple(llvm_->getTargetTriple());
    module_.setDataLayout(llvm_->createDataLayout());
    if (routines.empty()) skip_needless_passes(context_);
    for (const NamedKernel& kernel : kernels) {
      kernels_.push_back({.name = kernel.name, .granule = emit_kernel(kernel, machine, module_)});
    }
    for (const Plan::Routine& routine : routines)
      emit_routine(routine, machine, registers, module_);
    // LLVM's release build checks nothing by itself, and this is cheap beside code generation.
    std::string problems;
    llvm::raw_string_ostream stream(problems);
    if (llvm::verifyModule(module_, &stream)) bug("invalid LLVM IR: {}", problems);
  }

  std::string source() override {
    std::string text;
    llvm::raw_string_ostream(text) << module_;
    return text;
  }

  std::string assembly() override {
    return generate(llvm::CodeGenFileType::AssemblyFile).str().str();
  }

  Compiled compile() override {
    const llvm::SmallString<0> object = generate(llvm::CodeGenFileType::ObjectFile);
    LinkedImage image = link_image({object, "kernels"}, llvm_->getTargetTriple());
    for (Plan::Kernel& kernel : kernels_) kernel.entry = image.entries.at(kernel.name);
    for (Plan::Routine& routine : routines_) routine.entry = image.entries.at(name_of(routine));
    return {std::move(image.module), std::move(kernels_), std::move(routines_)};
  }

 private:
  llvm::SmallString<0> generate(llvm::CodeGenFileType type) {
    llvm::SmallString<0> output;
    llvm::raw_svector_ostream stream(output);
    {
      llvm::legacy::PassManager passes;  // flushes the assembly when it is destroyed
      if (llvm_->addPassesToEmitFile(passes, stream, nullptr, type)) bug("LLVM cannot emit code");
      passes.run(module_);
    }
    return output;
  }

  std::shared_ptr<llvm::TargetMachine> llvm_;
  llvm::LLVMContext context_;
  llvm::Module module_{"kernels", context_};
  std::vector<Plan::Kernel> kernels_;
  std::vector<Plan::Routine> routines_;
};

class CpuGenerator final : public Generator {
 public:
  explicit CpuGenerator(const Target& target)
      : machine_(Machine::of(target)), registers_(Registers::of(machine_)) {}

  std::string identity() const override {
    return fmt::format("{}{} {} {} {}", machine_.cpu, machine_.features, registers_.bytes,
                       registers_.count, registers_.has_fma);
  }

  Lowering lowering(bool fast_math) const override {
    return {.contracts = fast_math && machine_.has_fma,
            .inline_math = machine_.has_fma ? inline_math : nullptr,
            .splits_unevenly = true};
  }

  void plan_matmuls(Plan& plan) const override { cpu::plan_matmuls(plan, registers_); }

  std::unique_ptr<Unit> emit(std::span<const NamedKernel> kernels,
                             std::span<const Plan::Routine> routines) const override {
    return std::make_unique<CpuUnit>(machine_, registers_, kernels, routines);
  }

 private:
  Machine machine_;
  Registers registers_;
};

}  // namespace

std::unique_ptr<Generator> make_generator(const Target& target) {
  return std::make_unique<CpuGenerator>(target);
}

}  // namespace jit::codegen::cpu
