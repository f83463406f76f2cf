#include "ir/checks.h"

#include "base/errors.h"
#include "ir/index_map.h"

namespace jit::ir {

mlir::LogicalResult check(mlir::Operation* op, llvm::function_ref<void()> rules) {
  try {
    rules();
    return mlir::success();
  } catch (const Error& error) {
    return op->emitOpError(error.what());
  }
}

bool is_in_kernel(mlir::Operation* op) {
  return llvm::isa_and_present<KernelOp>(op->getParentOp());
}

const Sizes& domain_of(mlir::Operation* op) {
  return is_in_kernel(op) ? llvm::cast<KernelOp>(op->getParentOp()).getLoops()
                          : shape_of(op->getResult(0));
}

void check_symbols(mlir::Operation* op, const Sizes& sizes) {
  auto graph = llvm::isa<GraphOp>(op) ? llvm::cast<GraphOp>(op) : op->getParentOfType<GraphOp>();
  if (!graph) fail("must be inside a jit.graph");
  for (const Size& size : sizes) {
    for (const auto [kind, id] : size.variables()) {
      if (kind == Size::Variable::Kind::symbol &&
          id >= static_cast<int>(graph.getSymbols().size())) {
        fail("uses s{}, which the graph does not declare", id);
      }
    }
  }
}

void check_indices(mlir::Operation* op, const Sizes& sizes, std::size_t rank) {
  check_symbols(op, sizes);
  const std::vector<std::int64_t> used = indices_in(sizes);
  if (!used.empty() && std::cmp_greater_equal(used.back(), rank))
    fail("uses d{} where there are {} indices", used.back(), rank);
}

void check_type(mlir::Operation* op, mlir::Value value) {
  const Sizes& shape = shape_of(value);
  if (shape.size() > kMaxRank) fail("has {} axes, and the limit is {}", shape.size(), kMaxRank);
  check_symbols(op, shape);
  std::int64_t bytes = 8;
  for (const Size& size : shape) {
    if (size.has_indices()) fail("has an index in the shape {}", to_string(shape));
    if (size.constant().value_or(0) < 0) fail("has the negative size {}", size);
    bytes = checked_multiply(bytes, std::max<std::int64_t>(size.constant().value_or(1), 1));
  }
}

void check_result(mlir::Operation* op) {
  check_type(op, op->getResult(0));
  if (is_in_kernel(op) && !shape_of(op->getResult(0)).empty()) {
    fail("is inside a kernel, so its result must have no axes");
  }
}

void check_axes(llvm::ArrayRef<std::int64_t> axes, std::size_t rank) {
  for (std::int64_t least = 0; const std::int64_t axis : axes) {
    if (axis < least || std::cmp_greater_equal(axis, rank))
      fail("has the axis {}, which is out of order or not among {} axes", axis, rank);
    least = axis + 1;
  }
}

void check_is(std::string_view what, mlir::Value value, DType dtype, const Sizes& shape) {
  if (dtype_of(value) != dtype || shape_of(value) != shape)
    fail("{} must be {}{}", what, dtype, to_string(shape));
}

void check_index_map(mlir::Operation* op, mlir::Value source, const Sizes& indices) {
  check_result(op);
  check_symbols(op, indices);
  const Sizes& shape = shape_of(source);
  const Sizes& domain = domain_of(op);
  if (dtype_of(source) != dtype_of(op->getResult(0))) fail("cannot change the dtype");
  if (indices.size() != shape.size()) {
    fail("has {} indices for {} axes", indices.size(), shape.size());
  }
  if (is_in_kernel(op)) return check_indices(op, indices, domain.size());
  for (const Size& index : indices) {
    const std::optional<Affine> affine = as_affine(index, domain.size());
    if (!affine || !llvm::all_of(affine->strides, [](auto& step) { return step.constant(); })) {
      fail("has the index {}, which is not start + step * dk + ... over its {} axes", index,
           domain.size());
    }
  }
  // Bounds that depend on symbols become guards of the Plan.
  if (product(domain).constant().value_or(0) == 0) return;
  for (const Size& condition : bounds_conditions(indices, reach_of(op), domain)) {
    if (condition.constant()) fail("reads outside the shape {}", to_string(shape));
  }
}

}  // namespace jit::ir
