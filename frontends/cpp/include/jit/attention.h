#pragma once

#include <optional>

#include <jit/tensor.h>

namespace jit::nn {

struct AttentionOptions {
  /// It broadcasts to [batch, heads, queries, keys]. A bool mask is true where a query sees a key.
  /// Any other is added to the scaled scores.
  std::optional<Tensor> mask{};
  /// Query i sees the keys up to i. It combines with a mask.
  bool causal = false;
  /// By default `1 / sqrt(depth)`.
  std::optional<double> scale{};
  /// The share of the weights that is dropped. Above 0 it needs a `key`.
  double dropout = 0;
  std::optional<Tensor> key{};
};

/// `softmax(q @ transpose(k) * scale + mask) @ v`, on [batch, heads, length, depth]. There may be
/// any number of batch axes, which broadcast. `k` and `v` may have fewer heads than `q`, each of
/// which then serves a run of its heads. A query that sees no key gives zeros.
JIT_API Tensor attention(const Operand& q, const Operand& k, const Operand& v,
                         const AttentionOptions& options = {});

}  // namespace jit::nn
