#pragma once

#include <jit/batch_norm.h>

#include "frontends/cpp/composite.h"

// For formulas: what the norms of [batch, channels, ...] share with their gradients and with ONNX.

namespace jit::detail {

/// Of each channel, in f64. The variance is biased.
struct Moments {
  Tensor mean;
  Tensor variance;
};

/// It reads `x` once, or twice if that is f64 itself. `x` must not be empty.
Moments channel_moments(const Tensor& x);

/// The window runs from `before` channels before to `after` channels after. PyTorch has
/// `before = size / 2`, and ONNX `after = size / 2`. It is an op, so also works outside a trace.
Tensor local_response_norm(const Operand& x, std::int64_t before, std::int64_t after,
                           const nn::LocalResponseOptions& options);

struct Applied;
std::optional<Tensor> batch_norm_gradient(const Applied& op, std::size_t operand, const Tensor& g);

}  // namespace jit::detail
