#pragma once

#include <map>

#include "runtime/cpu/matmul/routines.h"
#include "runtime/sequence.h"

namespace jit::runtime::cpu {

/// Runs a Plan's launches that have stages. The Plan must outlive it.
class Bands {
 public:
  Bands(const Plan& plan, const std::deque<Image>& images);

  void run(const Binding::Launch& launch, Addresses buffers,
           std::span<const LoadedKernel> kernels) const;

 private:
  const Plan& plan_;
  std::map<DType, Routines> routines_;
};

}  // namespace jit::runtime::cpu
