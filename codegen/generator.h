#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/device.h"
#include "codegen/kernel.h"
#include "codegen/lowering.h"
#include "runtime/plan/plan.h"

namespace jit::codegen {

/// Some kernels in a back end's source language. Units share nothing, so they compile in parallel.
class Unit {
 public:
  struct Compiled {
    Plan::Module module;
    std::vector<Plan::Kernel> kernels;
    std::vector<Plan::Routine> routines{};
  };

  virtual ~Unit() = default;
  virtual std::string source() = 0;
  /// A unit can do one of these two, once.
  virtual std::string assembly() = 0;
  virtual Compiled compile() = 0;
};

/// A back end, for one target.
class Generator {
 public:
  virtual ~Generator() = default;

  /// All that it reads besides the kernels, for the cache's key.
  virtual std::string identity() const = 0;
  virtual Lowering lowering(bool fast_math) const = 0;
  /// Lists the routines that the Plan's matmuls need, and what to prepare for them.
  virtual void plan_matmuls(Plan& /*plan*/) const {}
  virtual std::unique_ptr<Unit> emit(std::span<const NamedKernel> kernels,
                                     std::span<const Plan::Routine> routines = {}) const = 0;
};

std::unique_ptr<Generator> generator_for(const Target& target);

/// Splits the code into at most `threads` units, and fewer if they are small.
std::vector<std::unique_ptr<Unit>> emit_units(const Generator& generator,
                                              std::span<const NamedKernel> kernels, int threads,
                                              std::span<const Plan::Routine> routines = {});

/// Compiles each unit on a thread of its own, and adds the code to the Plan.
void compile_units(std::span<const std::unique_ptr<Unit>> units, Plan& plan);

}  // namespace jit::codegen
