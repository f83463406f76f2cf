#pragma once

#include <string>

#include "codegen/cuda/cuda_generator.h"

namespace jit::codegen::cuda {

/// Appends the kernel's CUDA C++ to `source`, and returns how it is to be launched.
Plan::Kernel emit_kernel(const NamedKernel& named, const Gpu& gpu, std::string& source);

}  // namespace jit::codegen::cuda
