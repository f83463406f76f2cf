#pragma once

#include <cstdint>
#include <span>

#include "runtime/plan/plan.h"

namespace jit {

/// The CUDA blocks that suit a launch of `elements`, which is not 0, with these size arguments.
std::int64_t block_count(const Plan::Kernel& kernel, std::int64_t elements,
                         std::span<const std::uint64_t> sizes);

}  // namespace jit
