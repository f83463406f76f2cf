#pragma once

#include "codegen/buffers.h"

namespace jit::codegen {

/// The one launch for the kernels of a band (see ir/band.h), given the launch of each.
Plan::Launch lower_band(llvm::ArrayRef<ir::KernelOp> kernels, std::vector<Plan::Launch> stages,
                        const Buffers& buffers);

}  // namespace jit::codegen
