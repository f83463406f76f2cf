#pragma once

#include <optional>

#include "numerics/reference/array.h"

namespace jit::test {

struct AttentionCase {
  /// [batch, heads, length, depth]
  Array q, k, v;
  /// Of rank 4, with 1 where it broadcasts.
  std::optional<Array> mask{};
  bool causal = false;
  std::optional<double> scale{};
};

/// By plain loops, in the dtype of q.
Array reference_attention(const AttentionCase& given);

}  // namespace jit::test
