#pragma once

#include "frontends/cpp/op.h"

namespace jit::detail {

/// Records the collective of each tensor, in as few messages as is wise. The engines must be able
/// to carry their dtypes.
std::vector<Tensor> exchange_in_buckets(std::span<const Tensor> tensors, const Exchange& exchange);

}  // namespace jit::detail
