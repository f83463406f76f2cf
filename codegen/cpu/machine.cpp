#include "codegen/cpu/machine.h"

#include <mutex>
#include <set>

#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include "base/errors.h"
#include "runtime/os/mutex.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" void LLVMInitializeX86TargetInfo();
extern "C" void LLVMInitializeX86Target();
extern "C" void LLVMInitializeX86TargetMC();
extern "C" void LLVMInitializeX86AsmPrinter();
extern "C" void LLVMInitializeAArch64TargetInfo();
extern "C" void LLVMInitializeAArch64Target();
extern "C" void LLVMInitializeAArch64TargetMC();
extern "C" void LLVMInitializeAArch64AsmPrinter();
// NOLINTEND(readability-identifier-naming)

namespace jit::codegen::cpu {
namespace {

std::set<llvm::StringRef> features_of(const Target& target, llvm::StringMap<bool>& host) {
  std::set<llvm::StringRef> features;
  if (const int level = x86_level(target.name()); level > 0) {
    llvm::SmallVector<llvm::StringRef> listed;
    llvm::X86::getFeaturesForCPU(x86_target(level).name(), listed);
    return {listed.begin(), listed.end()};
  }
  host = llvm::sys::getHostCPUFeatures();
  for (const auto& entry : host) {
    if (entry.getValue()) features.insert(entry.getKey());
  }
  return features;
}

void start_x86() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  // The emitter has hoisted what is worth it. This pass would hoist every constant too, and the
  // register allocator then takes five times as long on a large kernel, for no faster code.
  constexpr llvm::StringLiteral option = "disable-machine-licm";
  llvm::cl::getRegisteredOptions().at(option)->addOccurrence(0, option, "true");
}

void start_aarch64() {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

llvm::TargetMachine* create(const Machine& machine) {
  const llvm::Triple triple(machine.triple);
  static std::once_flag x86;
  static std::once_flag aarch64;
  std::call_once(x86, start_x86);
  if (triple.isAArch64()) std::call_once(aarch64, start_aarch64);
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) bug("{}", error);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return target->createTargetMachine(triple, machine.cpu, machine.features, options,
                                     llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                     llvm::CodeGenOptLevel::Default);
}

}  // namespace

Machine Machine::of(const Target& target) {
  if (is_for_aarch64(target.name())) {
    // Armv8.0, which every such processor has.
    return {.triple = "aarch64-unknown-linux-gnu",
            .cpu = "generic",
            .features = "+neon",
            .vector_registers = 32,
            .has_fma = true,
            .has_f16_conversions = true};
  }
  llvm::StringMap<bool> host;
  const std::set<llvm::StringRef> features = features_of(target, host);

  Machine machine;
  machine.is_for_windows = jit::is_for_windows(target.name());
  // Windows's calling convention, in the one format of object that is linked here.
  machine.triple =
      machine.is_for_windows ? "x86_64-w64-windows-gnu-elf" : "x86_64-unknown-linux-gnu";
  const int level = x86_level(target.name());
  machine.cpu = level > 0 ? x86_target(level).name() : llvm::sys::getHostCPUName().str();
  // A hypervisor may hide features that the processor's name implies, so the absent ones are
  // listed.
  std::set<std::string> signed_features;
  for (const auto& entry : host)
    signed_features.insert((entry.getValue() ? "+" : "-") + entry.getKey().str());
  machine.features = llvm::join(signed_features, ",");

  machine.has_fma = features.contains("fma") && features.contains("avx2");
  machine.has_f16_conversions = features.contains("f16c");
  if (features.contains("avx512bw") && features.contains("avx512vl")) {
    machine.vector_bytes = 64;
    machine.vector_registers = 32;
    machine.narrowest_masked = 1;
  } else if (features.contains("avx2")) {
    machine.vector_bytes = 32;
    machine.narrowest_masked = 4;
  }
  return machine;
}

std::shared_ptr<llvm::TargetMachine> Machine::lease() const {
  struct Pool {
    os::Mutex mutex;
    std::map<std::string, std::vector<llvm::TargetMachine*>> idle;
  };
  static auto* const pool = new Pool;

  std::unique_lock lock(pool->mutex);
  std::vector<llvm::TargetMachine*>& idle = pool->idle[triple + cpu + features];
  if (idle.empty()) idle.push_back(create(*this));
  llvm::TargetMachine* leased = idle.back();
  idle.pop_back();
  lock.unlock();
  return {leased, [&idle](llvm::TargetMachine* returned) {
            const std::lock_guard relock(pool->mutex);
            idle.push_back(returned);
          }};
}

}  // namespace jit::codegen::cpu
