#pragma once

#include <span>
#include <vector>

#include "frontends/cpp/invoke.h"

// Which memory a call may write: that of donated arguments, and the caller's outputs.

namespace jit::detail {

/// Gives outputs the memory of donated inputs that are ours and that nothing else can see.
void reuse_donated(const Bound& bound, const Arguments& call, Arrays inputs,
                   std::span<const int> donated, std::span<runtime::Array> outputs);

/// Empties the handles that were moved into donated arguments.
void consume_donated(const Arguments& call, std::span<const int> donated);

/// Checks the caller's outputs, and returns those that kernels can write as they are. The others
/// are left without storage, to be computed aside and copied.
std::vector<runtime::Array> direct_outputs(const Bound& bound, Arrays inputs,
                                           std::span<const Tensor> outputs);

}  // namespace jit::detail
