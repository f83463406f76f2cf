#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include <jit/tensor.h>
#include <jit/tree.h>

// Norms of [batch, channels, ...], with PyTorch's meaning. `scale`, `bias` and the statistics are
// [channels]. Half types are computed in f32 and rounded once.

namespace jit::nn {

/// What a batch norm has learnt of each channel. It starts as zeros and ones.
struct RunningStats {
  Tensor mean;
  Tensor variance;
};
JIT_STRUCT(RunningStats, mean, variance)

/// For inference: `(x - mean) / sqrt(variance + eps) * scale + bias`.
JIT_API Tensor batch_norm(const Operand& x, const RunningStats& running,
                          const std::optional<Operand>& scale = {},
                          const std::optional<Operand>& bias = {}, const Operand& eps = 1e-5);

/// Normalises by the batch's own statistics, and moves `running` towards them by the fraction
/// `momentum`. The running variance is unbiased. No gradient flows through the new statistics.
[[nodiscard]] JIT_API std::pair<Tensor, RunningStats> batch_norm_training(
    const Operand& x, const RunningStats& running, const std::optional<Operand>& scale = {},
    const std::optional<Operand>& bias = {}, const Operand& eps = 1e-5,
    const Operand& momentum = 0.1);

struct LocalResponseOptions {
  double alpha = 1e-4;
  double beta = 0.75;
  double k = 1;
};

/// `x / (k + alpha * m)^beta`, where m is the mean square of `size` neighbouring channels, of which
/// `size / 2` lie before. Those that do not exist count as zeros.
JIT_API Tensor local_response_norm(const Operand& x, std::int64_t size,
                                   const LocalResponseOptions& options = {});

}  // namespace jit::nn
