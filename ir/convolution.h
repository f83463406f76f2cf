#pragma once

#include <array>

#include "ir/dialect.h"

namespace jit::ir {

/// What a `jit.conv` says, whichever of its three tensors it gives and however they are laid out.
struct Convolution {
  /// The operands are the two that are not given, in this order.
  enum Part : std::uint8_t { input, weights, output };

  /// Tap j of output position p meets the input at `p * stride + j * dilation - before`.
  struct Axis {
    Size size;
    Size taps;
    Size positions;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    Size before = 0;
  };

  /// Fails if the op breaks a rule.
  static Convolution of(ConvOp op);
  /// The op that gives `gives` from `a` and `b`.
  mlir::Value create(mlir::OpBuilder& builder, mlir::Location location, mlir::Value a,
                     mlir::Value b) const;

  /// The part that operand `i` is.
  Part operand(unsigned i) const { return static_cast<Part>(i < gives ? i : i + 1); }
  /// Whether the part has its second axis, the channels, behind the spatial ones.
  bool is_channels_last(Part part) const { return part == output ? last_out : last_in; }
  Sizes shape(Part part) const;

  Part gives = output;
  Size images{};
  std::int64_t groups = 1;
  /// Of one group.
  Size input_channels{};
  Size output_channels{};
  std::vector<Axis> axes{};
  bool last_in = false;
  bool last_out = false;
};

/// The cotangent of operand `i`. The form is trilinear, so that is a `jit.conv` too.
mlir::Value adjoint(mlir::OpBuilder& builder, mlir::Location location, ConvOp op, unsigned i,
                    mlir::Value cotangent);

/// A matmul or a convolution, before fusion or after it.
inline bool is_contraction(mlir::Operation* op) {
  return llvm::isa<MatmulOp, ConvOp, ProductOp>(op);
}

}  // namespace jit::ir
