#include "codegen/cuda/emit_kernel.h"

#include "codegen/cuda/function.h"
#include "codegen/cuda/unroll_rows.h"

namespace jit::codegen::cuda {

Plan::Kernel emit_kernel(const NamedKernel& named, const Gpu& gpu, std::string& source) {
  if (std::optional<Kernel> flat = unroll_rows(named.kernel))
    return emit_kernel({named.name, *std::move(flat)}, gpu, source);
  Function out(named, gpu, source);
  const bool has_rows = named.kernel.kind != Kernel::Kind::pointwise;
  std::optional<Plan::Kernel> launch = has_rows ? emit_scatter(out) : emit_tiles(out);
  if (!launch) launch = has_rows ? emit_rows(out) : emit_pointwise(out);
  launch->name = named.name;
  return *std::move(launch);
}

}  // namespace jit::codegen::cuda
