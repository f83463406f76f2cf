#pragma once

#include "ir/dialect.h"

namespace jit::ir {

/// The adjoint of a view: a tensor of `source_shape` in which each element of `value` has been
/// added at its `indices`. These may leave the shape, and what falls outside is dropped. Half types
/// are summed in f32 and rounded back.
///
/// Where an index follows two axes, each result sums over the one that is shorter. A symbolic axis
/// counts as long, and of two such the later is taken, so put a window's taps after its positions.
mlir::Value overlap_add(mlir::OpBuilder& builder, mlir::Location location, mlir::Value value,
                        const Sizes& indices, const Sizes& source_shape);

}  // namespace jit::ir
