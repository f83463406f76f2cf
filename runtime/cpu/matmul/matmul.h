#pragma once

#include <deque>
#include <map>

#include "runtime/backend.h"
#include "runtime/cpu/matmul/packed.h"

namespace jit::runtime::cpu {

/// What the matmuls of a Plan need, loaded: its routines, and its constants packed.
class Matmuls {
 public:
  Matmuls(const Plan& plan, const std::deque<Image>& images, std::span<const Array> constants);
  Matmuls(const Matmuls&) = delete;
  Matmuls& operator=(const Matmuls&) = delete;

  /// Multiplies, and runs `epilogue`, if it has a function, on each piece while it is in cache.
  void run(const Binding::Launch& launch, std::span<const std::uint64_t> buffers,
           const LoadedKernel& epilogue, const std::uint64_t* arguments) const;

 private:
  std::map<DType, Routines> routines_;
  std::vector<Packed> packed_;
};

}  // namespace jit::runtime::cpu
