#include "codegen/cpu/matmul/registers.h"

#include "base/errors.h"
#include "runtime/os/os.h"

namespace jit::codegen::cpu {

Registers Registers::of(const Machine& machine) {
  const std::optional<std::string> chosen = os::environment("FUSEJIT_MATMUL_TILES");
  if (!chosen) return {machine.vector_bytes, machine.vector_registers, machine.has_fma};
  if (*chosen == "sse2") return {16, 16, false};
  if (*chosen == "neon") return {16, 32, machine.has_fma};
  if (*chosen == "avx2") return {32, 16, machine.has_fma};
  if (*chosen == "avx512") return {64, 32, machine.has_fma};
  fail("FUSEJIT_MATMUL_TILES must be sse2, neon, avx2 or avx512, got '{}'", *chosen);
}

}  // namespace jit::codegen::cpu
