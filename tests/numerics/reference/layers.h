#pragma once

#include <string_view>

#include "numerics/reference/rearrange.h"

// The functions of jit::nn, each held to the error of its textbook formula. Their operands are
// floats of one dtype.

namespace jit::test {

/// "relu", "sigmoid", "silu", "gelu" or "gelu_tanh".
Expected activated(std::string_view name, const Array& x);

/// "softmax" or "log_softmax".
Expected softened(std::string_view name, const Array& x, int axis);

/// "layer_norm" or "rms_norm" of `x`, `scale` and `bias`, of which the last ones may be left out.
Expected normalised(std::string_view name, const Arrays& operands);

/// `labels` holds integers or probabilities.
Expected cross_entropy_of(const Array& logits, const Array& labels, int axis, Real smoothing);
Expected binary_cross_entropy_of(const Array& logits, const Array& targets, Real smoothing);

/// On [..., heads, length, depth], in f32 or f64. `k` and `v` have the heads of `q`, or one.
Expected attended(const Array& q, const Array& k, const Array& v, Real scale, bool causal);

}  // namespace jit::test
