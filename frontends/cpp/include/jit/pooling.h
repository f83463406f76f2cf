#pragma once

#include <jit/tensor.h>
#include <jit/window.h>

// Pools, with PyTorch's meaning. `x` is [batch, channels, spatial axes...], or lacks the batch.
// `size` is the window's, and the padding on each side must be less than the window.

namespace jit::nn {

struct MaxPoolOptions {
  /// If empty, the window's size.
  PerAxis stride = {};
  Padding padding = 0;
  PerAxis dilation = 1;
  /// A last window may overhang the end, unless it would start in the padding.
  bool ceil_mode = false;
};

/// Of any dtype. NaN wins and padding never does. Ties share the gradient equally.
JIT_API Tensor max_pool1d(const Operand& x, const PerAxis& size,
                          const MaxPoolOptions& options = {});
JIT_API Tensor max_pool2d(const Operand& x, const PerAxis& size,
                          const MaxPoolOptions& options = {});
JIT_API Tensor max_pool3d(const Operand& x, const PerAxis& size,
                          const MaxPoolOptions& options = {});

struct AvgPoolOptions {
  PerAxis stride = {};
  Padding padding = 0;
  PerAxis dilation = 1;
  bool ceil_mode = false;
  /// Whether the padding counts towards the divisor. What `ceil_mode` lets overhang never does.
  bool count_include_pad = true;
};

/// The dtype is that of `mean`.
JIT_API Tensor avg_pool1d(const Operand& x, const PerAxis& size,
                          const AvgPoolOptions& options = {});
JIT_API Tensor avg_pool2d(const Operand& x, const PerAxis& size,
                          const AvgPoolOptions& options = {});
JIT_API Tensor avg_pool3d(const Operand& x, const PerAxis& size,
                          const AvgPoolOptions& options = {});

/// Result i of n, on an axis of length m, covers `floor(i * m / n)` up to `ceil((i + 1) * m / n)`.
JIT_API Tensor adaptive_max_pool1d(const Operand& x, const PerAxis& output_size);
JIT_API Tensor adaptive_max_pool2d(const Operand& x, const PerAxis& output_size);
JIT_API Tensor adaptive_max_pool3d(const Operand& x, const PerAxis& output_size);
JIT_API Tensor adaptive_avg_pool1d(const Operand& x, const PerAxis& output_size);
JIT_API Tensor adaptive_avg_pool2d(const Operand& x, const PerAxis& output_size);
JIT_API Tensor adaptive_avg_pool3d(const Operand& x, const PerAxis& output_size);

/// Over all axes after [batch, channels], which stay with size 1.
JIT_API Tensor global_max_pool(const Operand& x);
JIT_API Tensor global_avg_pool(const Operand& x);

}  // namespace jit::nn
