#pragma once

#include <optional>

#include <jit/tensor.h>
#include <jit/window.h>

// Convolutions, with PyTorch's meaning. `x` is [batch, channels, spatial axes...], or lacks the
// batch. Half types are summed in f32.

namespace jit::nn {

struct ConvOptions {
  PerAxis stride = 1;
  Padding padding = 0;
  PerAxis dilation = 1;
  /// With as many groups as channels, the convolution is depthwise.
  std::int64_t groups = 1;
};

/// `w` is [output channels, channels / groups, window...], and `bias` is [output channels].
JIT_API Tensor conv1d(const Operand& x, const Operand& w, const std::optional<Operand>& bias = {},
                      const ConvOptions& options = {});
JIT_API Tensor conv2d(const Operand& x, const Operand& w, const std::optional<Operand>& bias = {},
                      const ConvOptions& options = {});
JIT_API Tensor conv3d(const Operand& x, const Operand& w, const std::optional<Operand>& bias = {},
                      const ConvOptions& options = {});

struct ConvTransposeOptions {
  PerAxis stride = 1;
  /// What is cut off the result. "same" leaves `size * stride`.
  Padding padding = 0;
  /// Added to the end of the result. It is less than the stride or the dilation.
  PerAxis output_padding = 0;
  PerAxis dilation = 1;
  std::int64_t groups = 1;
};

/// The adjoint of the convolution by `w`, which is [channels, output channels / groups, window...].
JIT_API Tensor conv_transpose1d(const Operand& x, const Operand& w,
                                const std::optional<Operand>& bias = {},
                                const ConvTransposeOptions& options = {});
JIT_API Tensor conv_transpose2d(const Operand& x, const Operand& w,
                                const std::optional<Operand>& bias = {},
                                const ConvTransposeOptions& options = {});
JIT_API Tensor conv_transpose3d(const Operand& x, const Operand& w,
                                const std::optional<Operand>& bias = {},
                                const ConvTransposeOptions& options = {});

}  // namespace jit::nn
