// The dialect's rules. A file that passes them compiles, and cannot touch memory out of bounds.

#include "base/errors.h"
#include "ir/dialect.h"
#include "ir/index_map.h"

namespace jit::ir {
namespace {

/// Runs checks that `fail`, and stops the exception short of MLIR's frames.
mlir::LogicalResult check(mlir::Operation* op, llvm::function_ref<void()> rules) {
  try {
    rules();
    return mlir::success();
  } catch (const Error& error) {
    return op->emitOpError(error.what());
  }
}

/// The shape that the op's indices run over.
const Sizes& domain_of(mlir::Operation* op) {
  auto kernel = llvm::dyn_cast<KernelOp>(op->getParentOp());
  return kernel ? kernel.domain() : shape_of(op->getResult(0));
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
  if (llvm::isa<KernelOp>(op->getParentOp()) && !shape_of(op->getResult(0)).empty()) {
    fail("is inside a kernel, so its result must have no axes");
  }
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
  for (const Size& index : indices) {
    const std::optional<Affine> affine = as_affine(index, domain.size());
    if (!affine || !llvm::all_of(affine->strides, [](auto& step) { return step.constant(); }) ||
        llvm::count(affine->strides, Size(0)) + 1 < std::ssize(domain)) {
      fail("has the index {}, which is not start + step * dk for one of its {} axes", index,
           domain.size());
    }
  }
  // Bounds that depend on symbols become guards of the Plan.
  if (product(domain).constant().value_or(0) == 0) return;
  for (const Size& condition : bounds_conditions(indices, shape, domain)) {
    if (condition.constant()) fail("reads outside the shape {}", to_string(shape));
  }
}

}  // namespace

mlir::LogicalResult GraphOp::verify() {
  return check(*this, [&] {
    if ((*this)->getParentOfType<GraphOp>()) fail("cannot be inside another graph");
    const std::vector<Input> inputs = inputs_of(*this);
    if (inputs.size() != getBody()->getNumArguments()) fail("must describe each of its inputs");

    std::vector<bool> bound(getSymbols().size());
    for (const auto& [input, value] : llvm::zip(inputs, getBody()->getArguments())) {
      if (!llvm::isa<TensorType>(value.getType())) fail("has an input that is not a tensor");
      check_type(*this, value);
      if (input.number && (input.captured || !shape_of(value).empty())) {
        fail("has a number that is captured or has axes");
      }
      for (const Size& size : shape_of(value)) {
        if (const std::optional<int> symbol = size.as_symbol()) bound[*symbol] = true;
      }
    }
    if (const auto unbound = llvm::find(bound, false); unbound != bound.end()) {
      fail("declares s{}, which is not the size of any input's axis", unbound - bound.begin());
    }
  });
}

mlir::LogicalResult GraphOp::verifyRegions() {
  for (mlir::Operation& op : *getBody()) {
    if (op.getDialect() != (*this)->getDialect()) return op.emitOpError("is not a jit op");
  }
  return mlir::success();
}

mlir::LogicalResult GuardOp::verify() {
  return check(*this, [&] {
    check_symbols(*this, getSize());
    if (getSize().size() != 1 || getSize()[0].has_indices()) fail("needs one size, with no index");
  });
}

mlir::LogicalResult ConstantOp::verify() {
  return check(*this, [&] {
    check_result(*this);
    if (value().bits() != getBits()) fail("has bits that do not fit {}", value().dtype());
  });
}

mlir::LogicalResult IotaOp::verify() {
  return check(*this, [&] {
    check_result(*this);
    check_symbols(*this, getFormula());
    if (getType().getDtype() != int64) fail("must give i64");
    if (getFormula().size() != 1 || !as_affine(getFormula()[0], domain_of(*this).size())) {
      fail("needs one formula that is affine in its {} indices", domain_of(*this).size());
    }
  });
}

mlir::LogicalResult MapOp::verify() {
  return check(*this, [&] {
    check_result(*this);
    const MapInfo& op = info(getKind());
    if (static_cast<int>(getInputs().size()) != op.arity) {
      fail("{} takes {} operands, got {}", op.name, op.arity, getInputs().size());
    }
    const DType dtype = dtype_of(getInputs().back());
    for (const auto [position, operand] : llvm::enumerate(getInputs())) {
      const DType expected = getKind() == MapKind::where && position == 0 ? bool_ : dtype;
      if (dtype_of(operand) != expected || shape_of(operand) != getType().getShape()) {
        fail("operand {} must be {}{}", position, expected, to_string(getType().getShape()));
      }
      if (operand.getParentBlock() != (*this)->getBlock())
        fail("must get outside values by jit.read");
    }
    if (!op.accepts(dtype)) fail("{} is not defined on {}", op.name, dtype);
    if (getKind() != MapKind::cast && getType().getDtype() != op.result(dtype)) {
      fail("{} on {} gives {}", op.name, dtype, op.result(dtype));
    }
  });
}

mlir::LogicalResult ViewOp::verify() {
  return check(*this, [&] {
    if (llvm::isa<KernelOp>((*this)->getParentOp())) fail("cannot be inside a kernel");
    check_index_map(*this, getSource(), getIndices());
  });
}

mlir::LogicalResult ReadOp::verify() {
  return check(*this, [&] {
    if (getSource().getParentBlock() == (*this)->getBlock())
      fail("must read from outside its kernel");
    check_index_map(*this, getSource(), getIndices());
  });
}

mlir::LogicalResult KernelOp::verify() {
  return check(*this, [&] {
    if (getNumResults() == 0) fail("needs a result");
    if (getReasons().size() != getNumResults()) fail("needs a reason for each result");
    if (getBody()->getNumArguments() != 0) fail("takes no block arguments");
    for (const mlir::Value result : getResults()) {
      check_type(*this, result);
      if (shape_of(result) != domain()) fail("has results of different shapes");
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
