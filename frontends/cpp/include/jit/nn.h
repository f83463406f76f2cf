#pragma once

#include <optional>
#include <string_view>

#include <jit/indexing.h>
#include <jit/tensor.h>

// Layers and losses, with PyTorch's meaning. Half types are computed in f32 and rounded once.

namespace jit::nn {

using jit::one_hot;

JIT_API Tensor relu(const Operand& x);
JIT_API Tensor sigmoid(const Operand& x);
JIT_API Tensor silu(const Operand& x);
/// `approximate` is "none", for the form with `erf`, or "tanh".
JIT_API Tensor gelu(const Operand& x, std::string_view approximate = "none");

JIT_API Tensor softmax(const Operand& x, const Axes& axes = -1);
JIT_API Tensor log_softmax(const Operand& x, const Axes& axes = -1);

/// Normalises over the last axis, or over as many last axes as `scale` or `bias` has.
JIT_API Tensor layer_norm(const Operand& x, const std::optional<Operand>& scale = {},
                          const std::optional<Operand>& bias = {}, const Operand& eps = 1e-5);
/// Likewise, without centring. `eps` defaults to the epsilon of f32, or for f64 to its own.
JIT_API Tensor rms_norm(const Operand& x, const std::optional<Operand>& scale = {},
                        const std::optional<Operand>& eps = {});

/// `matmul(x, w) + bias`
JIT_API Tensor linear(const Operand& x, const Operand& w, const std::optional<Operand>& bias = {});

/// The mean loss. The classes are on `axis` of `logits`: by default axis 1, or the only one.
/// `labels` holds integers and lacks that axis, or holds probabilities and has it.
JIT_API Tensor cross_entropy(const Operand& logits, const Operand& labels,
                             const Operand& label_smoothing = 0, std::optional<Axis> axis = {});
/// The mean loss. The shapes must be equal. `label_smoothing` moves the targets towards a half.
JIT_API Tensor binary_cross_entropy_with_logits(const Operand& logits, const Operand& targets,
                                                const Operand& label_smoothing = 0);

}  // namespace jit::nn
