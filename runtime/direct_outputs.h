#pragma once

#include "runtime/array.h"
#include "runtime/plan/plan.h"

namespace jit::runtime {

/// Those of the caller's `outputs` that kernels can write as they are. The others, and any that is
/// null, are left without storage, to be computed aside. Fails if two outputs overlap.
std::vector<Array> direct_outputs(const Plan& plan, std::span<const Array* const> inputs,
                                  std::span<const Array* const> outputs);

}  // namespace jit::runtime
