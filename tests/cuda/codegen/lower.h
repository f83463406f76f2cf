#pragma once

#include <jit/program.h>

#include "codegen/build_plan.h"
#include "codegen/cuda/cuda_generator.h"

namespace jit::test {

/// The kernels of a program's traced graph, for a GPU of the test's choosing.
codegen::Outline lower(const Program& program, const codegen::cuda::Gpu& gpu,
                       bool fast_math = false);

}  // namespace jit::test
