// The rules of the ops that only fusion makes.

#include "base/errors.h"
#include "ir/checks.h"
#include "ir/index_map.h"

namespace jit::ir {
namespace {

void check_is_from_outside(mlir::Operation* op, mlir::Value tensor) {
  if (!is_in_kernel(op)) fail("must be inside a kernel");
  if (tensor.getParentBlock() == op->getBlock()) fail("must read from outside its kernel");
}

void check_static_bounds(ReadOp op) {
  const Sizes& loops = domain_of(op);
  const Sizes& shape = shape_of(op.getSource());
  if (product(loops).constant().value_or(0) == 0) return;
  for (const auto& [index, size] : llvm::zip(op.getIndices(), shape)) {
    const std::optional<Affine> affine = as_affine(index, loops.size());
    const bool is_static =
        affine && affine->offset.constant() &&
        llvm::all_of(affine->strides, [](const Size& stride) { return stride.constant(); });
    if (is_static && size.constant() && !stays_within(index, size, loops))
      fail("reads outside the shape {}", to_string(shape));
  }
}

}  // namespace

mlir::LogicalResult ReadOp::verify() {
  return check(*this, [&] {
    check_is_from_outside(*this, getSource());
    check_index_map(*this, getSource(), getIndices());
    if (!getPosition()) return getOrZero() ? void() : check_static_bounds(*this);
    check_axes({getAxis().value_or(kMaxRank)}, getIndices().size());
    check_is("its position", getPosition(), int64, {});
  });
}

mlir::LogicalResult ProductOp::verify() {
  return check(*this, [&] {
    for (const auto& [tensor, indices] : {std::pair(getA(), getAAt()), {getB(), getBAt()}}) {
      check_is_from_outside(*this, tensor);
      check_is("its result", getResult(), dtype_of(tensor), {});
      check_indices(*this, indices, getLoops().size());
      if (indices.size() != shape_of(tensor).size()) fail("needs an index for each axis");
    }
    if (getLoops().size() < 3) fail("needs at least 3 loops");
    if (getStridesAttr() && getStrides().size() + 1 != getLoops().size())
      fail("needs a stride for each loop but the last");
  });
}

mlir::LogicalResult UpdateOp::verify() {
  return check(*this, [&] {
    check_is_from_outside(*this, getBase());
    if (!getBase().hasOneUse() || !getBase().getDefiningOp()) fail("needs a base of its own");
    check_is("its position", getPosition(), int64, {});
    check_is("its value", getValue(), dtype_of(getBase()), {});
  });
}

mlir::LogicalResult KernelOp::verify() {
  return check(*this, [&] {
    if (getNumResults() == 0) fail("needs a result");
    if (getReasons().size() != getNumResults()) fail("needs a reason for each result");
    if (getOffsets().size() != getNumResults()) fail("needs an offset for each result");
    if (getBody()->getNumArguments() != 0) fail("takes no block arguments");
    for (const mlir::Value result : getResults()) check_type(*this, result);
    check_indices(*this, getLoops(), 0);
    check_indices(*this, getOffsets(), getLoops().size());
    check_axes(getInner(), getLoops().size());
    for (const mlir::Value result : getResults()) {
      if (getInner().empty() && product(shape_of(result)) != product(getLoops()))
        fail("has results of different shapes");
    }
  });
}

mlir::LogicalResult KernelOp::verifyRegions() {
  return check(*this, [&] {
    const auto fits = [&](mlir::Value element, mlir::Value result) {
      return element.getParentBlock() == getBody() && dtype_of(element) == dtype_of(result);
    };
    auto yield = llvm::dyn_cast<YieldOp>(getBody()->back());
    if (!yield || !llvm::equal(yield.getValues(), getResults(), fits)) {
      fail("must yield one element of each result");
    }
  });
}

}  // namespace jit::ir
