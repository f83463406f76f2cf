#pragma once

#include "ir/convolution.h"

namespace jit::passes {

/// The patches of a convolution are a matrix for each group, with a row for each position of the
/// window and a column for each of its channels and taps. The output is `patches * weights'`, the
/// weights' gradient is `output' * patches`, and `output * weights` gives the patches' gradient.
class Patches {
 public:
  /// `exists`, if given, is a bool for each position, and those that it denies add nothing to a
  /// gradient, not even a NaN.
  Patches(mlir::OpBuilder& builder, mlir::Location location, const ir::Convolution& conv,
          mlir::Value exists = {});

  /// Whether the input is its own patches.
  static bool are_free(const ir::Convolution& conv);
  /// What they are kept in. Those of a gradient are yet to be summed, so must not be rounded.
  static DType dtype_for(const ir::Convolution& conv, DType operands);

  mlir::Value of(mlir::Value input);
  mlir::Value output(mlir::Value patches, mlir::Value weights);
  mlir::Value weights(mlir::Value patches, mlir::Value output);
  mlir::Value input(mlir::Value weights, mlir::Value output);

 private:
  /// Tensors are handled by the names of their axes, each of which has one extent.
  using Axes = llvm::SmallVector<int, 10>;
  struct Factor {
    mlir::Value value;
    Axes axes;
  };

  Axes axes_of(ir::Convolution::Part part) const;
  Sizes shape_of(const Axes& axes) const;
  Sizes shape_of_input() const;
  Sizes windows(const Axes& axes) const;

  mlir::Value arrange(const Factor& x, const Axes& axes);
  Factor multiply(const Factor& a, const Factor& b, const Axes& batch, const Axes& rows,
                  const Axes& depth, const Axes& columns);
  mlir::Value as_part(const Factor& x, ir::Convolution::Part part);
  mlir::Value where_it_exists(mlir::Value patches, const Axes& axes);

  mlir::OpBuilder& builder_;
  mlir::Location location_;
  const ir::Convolution& conv_;
  mlir::Value exists_;

  Sizes extents_;
  Axes positions_;
  Axes taps_;
  /// A patch's channels and taps, in the order that the weights have them.
  Axes patch_;
  /// The images and the positions.
  Axes places_;
  /// The patches' own, in memory.
  Axes axes_;
  /// For products that have the places as rows or as columns: the batch, and the other places.
  Axes batch_;
  Axes within_batch_;
};

}  // namespace jit::passes
