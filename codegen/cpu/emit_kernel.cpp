#include "codegen/cpu/emit_kernel.h"

#include "codegen/cpu/emitters.h"
#include "codegen/cpu/reciprocals.h"
#include "codegen/cpu/short_rows.h"

namespace jit::codegen::cpu {
namespace {

int emit_loops(Frame& frame) {
  if (frame.kernel.kind == Kernel::Kind::row_reduction) return emit_rows(frame);
  if (frame.kernel.kind != Kernel::Kind::pointwise) return emit_columns(frame);
  const std::optional<std::size_t> across = transposed_loop(frame.kernel);
  return across ? emit_transposing(frame, *across) : emit_pointwise(frame);
}

}  // namespace

int emit_kernel(const NamedKernel& named, const Machine& machine, llvm::Module& module) {
  const std::optional<ShortRows> rows = as_short_rows(named.kernel, machine);
  const Kernel kernel = with_reciprocals(rows ? rows->kernel : named.kernel);
  Frame frame(named.name, kernel, machine, module);
  const int granule = rows ? emit_short_rows(frame, *rows) : emit_loops(frame);
  frame.ir.CreateRetVoid();
  return granule;
}

}  // namespace jit::codegen::cpu
