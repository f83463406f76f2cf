#pragma once

#include "ir/dialect.h"

namespace jit::passes {

/// The values of a body that are the same in every call, since they derive from captured tensors
/// and literals alone. The body may be fused or not.
class FixedValues {
 public:
  explicit FixedValues(mlir::Block& body);

  /// Whether it may be computed once and kept: it serves something that does vary, nothing writes
  /// over it, and it is not much larger than what it derives from.
  bool can_keep(mlir::Value value) const { return keepable_.contains(value); }
  bool reads_captures(mlir::Value value) const { return captured_bytes_.lookup(value) > 0; }

 private:
  void add(mlir::Operation& op);
  bool is_compact(mlir::Value value) const;

  /// For each fixed value, how much of it the captured tensors account for.
  llvm::DenseMap<mlir::Value, std::int64_t> captured_bytes_;
  llvm::DenseSet<mlir::Value> keepable_;
};

/// The op's operands, or the tensors that a kernel reads.
llvm::SmallSetVector<mlir::Value, 4> tensors_read_by(mlir::Operation& op);

}  // namespace jit::passes
