#pragma once

#include <llvm/ADT/MapVector.h>

#include "passes/element.h"

namespace jit::passes {

/// Matrices that come from matmuls, are normalised along their rows by way of `exp`, and weigh
/// another matmul's operand; and all that is made of them row by row, such as their gradients.
/// Views and reshapes between these ops may be any that leave each element in its place.
class Scores {
 public:
  /// How a band comes by an operand of one of its ops.
  enum class Supply : std::uint8_t {
    member,  ///< it computes the same rows of it
    outside,
    misfit,  ///< it needs other rows of the scores, so there can be no band
  };

  /// Those of which `sum` is the normalising sum, if there are any and none is needed whole.
  static std::optional<Scores> around(ir::ReduceOp sum);

  const Size& rows() const { return rows_; }
  const Size& length() const { return length_; }

  /// The matmuls that read them, and the row reductions that other ops read.
  llvm::ArrayRef<mlir::Operation*> ends() const { return ends_; }
  /// The uses that must wait for a whole band.
  llvm::ArrayRef<mlir::OpOperand*> exits() const { return exits_; }
  /// The ops that no other scores may have too.
  std::vector<mlir::Operation*> own_ops() const;

  bool is_derived(mlir::Value value) const { return derived_.contains(value.getDefiningOp()); }
  /// Of an end, or of a member that is not a view.
  Supply supply_of(mlir::OpOperand& use) const;

 private:
  enum class Extent : std::uint8_t { elements, rows };

  explicit Scores(const Sizes& shape);

  bool is_full(mlir::Value value) const;
  bool is_per_row(mlir::Value value) const;
  bool reduces_rows(mlir::Operation* op) const;
  bool has_elements(mlir::Value value) const;
  bool is_read_by_rows(mlir::OpOperand& factor) const;
  bool are_weights(mlir::Value value) const;

  bool add_members(mlir::Operation* end);
  void spread_from(mlir::Operation* op, Extent extent);
  void reduce_rows_first();
  /// Both are false if the scores are needed whole.
  bool find_exits();
  bool find_ends();

  Size rows_;
  Size length_;
  /// What depends on the first matmuls within a row.
  llvm::MapVector<mlir::Operation*, Extent> derived_;
  /// What the ends need computed for their rows, whether derived or not.
  llvm::SetVector<mlir::Operation*> members_;
  llvm::SetVector<mlir::OpOperand*> factors_;
  std::vector<mlir::Operation*> ends_;
  std::vector<mlir::OpOperand*> exits_;
};

/// The flag on weights that a band would have spared, if all that reads the scores went by rows.
inline constexpr llvm::StringLiteral kWholeScores = "whole_scores";

/// The element that an op reads of this operand, named in the tensor behind its views.
Element behind_views(mlir::Value operand);

}  // namespace jit::passes
