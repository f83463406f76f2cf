#pragma once

#include <memory>
#include <string>

#include "base/device.h"

namespace llvm {
class TargetMachine;
}

namespace jit::codegen::cpu {

/// A processor, as far as generated code depends on it.
struct Machine {
  static Machine of(const Target& target);

  /// Setting up LLVM for a processor takes as long as a small kernel, so these are pooled. One
  /// serves one thread at a time.
  std::shared_ptr<llvm::TargetMachine> lease() const;

  std::string triple;
  std::string cpu;
  std::string features;
  int vector_bytes = 16;
  int vector_registers = 16;
  /// If so, LLVM probes each large frame unasked.
  bool is_for_windows = false;
  bool has_fma = false;
  bool has_f16_conversions = false;
  /// Masked loads and stores exist for elements of at least this many bytes.
  std::size_t narrowest_masked = 16;
};

}  // namespace jit::codegen::cpu
