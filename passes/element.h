#pragma once

#include <vector>

#include "ir/dialect.h"

// The terms in which fusion thinks: a kernel is a nest of loops, and needs elements of tensors at
// indices that are expressions in those loops.

namespace jit::passes {

struct Nest {
  /// The kind of op that has given the kernel its loops.
  enum class Anchor : std::uint8_t {
    none,
    row_reduction,
    column_reduction,
    prefix,
    scatter,
    matmul
  };

  /// Only ever appended to, so that indices stay valid.
  Sizes loops;
  /// The loops that run along a row, in ascending order.
  std::vector<std::int64_t> inner{};
  Anchor anchor = Anchor::none;

  /// Those that are neither inner nor of length 1.
  std::vector<std::int64_t> outer() const;
  Sizes extents(llvm::ArrayRef<std::int64_t> some) const;
};

struct Element {
  enum class Use : std::uint8_t {
    exact,
    /// Under a pad: the indices may be out of range, and the value is then ignored.
    padded,
    /// The kernel needs the whole tensor in memory, and the indices are not in terms of its loops.
    in_memory,
  };

  mlir::Value tensor;
  ir::SizesAttr at;
  Use use = Use::exact;

  static Element of(mlir::Value tensor, const Sizes& indices, Use use = Use::exact);
  /// The element that a kernel over the tensor's own shape stores.
  static Element own(mlir::Value tensor);

  const Sizes& indices() const { return at.getSizes(); }
  /// Row-major, whatever the tensor's layout.
  Size offset() const;

  /// If the tensor is a view or a reshape, the same element named in its source.
  std::optional<Element> behind_view(const Sizes& loops) const;
  /// The same, as far back as the indices stay short. This is all that fusing a view takes.
  Element behind_views(const Sizes& loops) const;

  using Key = std::tuple<mlir::Value, mlir::Attribute, int>;
  Key key() const { return {tensor, at, static_cast<int>(use)}; }
  bool operator==(const Element& other) const { return key() == other.key(); }
};

/// What computing `element` takes, in the order of its op's operands. The nest must have admitted
/// it.
llvm::SmallVector<Element, 3> operands_of(const Element& element, const Nest& nest, bool for_gpu);

/// The reduced axes follow the inner loops, which need only be as many elements in all.
Element source_of_reduction(ir::ReduceOp op, const Element& element, const Nest& nest);

/// [batch..., m, n, k]
Sizes loops_of(ir::MatmulOp op);

}  // namespace jit::passes
