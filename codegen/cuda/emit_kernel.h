#pragma once

#include <optional>
#include <string>

#include "codegen/cuda/cuda_generator.h"

namespace jit::codegen::cuda {

/// Appends the kernel's CUDA C++ to `source`, and returns how it is to be launched. Every kernel
/// strides over the grid, so it is right for any number of blocks.
Plan::Kernel emit_kernel(const NamedKernel& named, const Gpu& gpu, std::string& source);

class Function;

// The forms that it chooses from. Those that can give nothing then emit nothing.

Plan::Kernel emit_pointwise(Function& out);
/// For a pointwise kernel that transposes.
std::optional<Plan::Kernel> emit_tiles(Function& out);
/// For any kernel that has rows.
Plan::Kernel emit_rows(Function& out);
/// For a scatter whose rows have many updates.
std::optional<Plan::Kernel> emit_scatter(Function& out);

}  // namespace jit::codegen::cuda
