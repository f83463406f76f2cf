// The dialect's rules. A file that passes them compiles, and cannot touch memory out of bounds.

#include "base/errors.h"
#include "ir/checks.h"
#include "ir/index_map.h"

namespace jit::ir {
namespace {

void check_is_outside_kernels(mlir::Operation* op) {
  if (is_in_kernel(op)) fail("cannot be inside a kernel");
}

/// For an op whose result has the dtype of its first operand.
void check_gives(mlir::Operation* op, const Sizes& shape) {
  check_result(op);
  check_is("its result", op->getResult(0), dtype_of(op->getOperand(0)), shape);
}

void check_accumulates(mlir::Value source) {
  if (is_half(dtype_of(source))) fail("cannot accumulate in {}", dtype_of(source));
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
    if (getSize().empty() || getSize().size() > 2 || !indices_in(getSize()).empty())
      fail("needs one size, with no index");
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
    const std::size_t rank = domain_of(*this).size();
    if (getFormula().size() != 1 || (!is_in_kernel(*this) && !as_affine(getFormula()[0], rank)))
      fail("needs one formula that is affine in its {} indices", rank);
    check_indices(*this, getFormula(), rank);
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
    if (const DType result = getType().getDtype(); getKind() == MapKind::random_bits) {
      if (!is_integer(result) || is_signed_integer(result))
        fail("{} gives an unsigned integer", op.name);
    } else if (getKind() != MapKind::cast && result != op.result(dtype)) {
      fail("{} on {} gives {}", op.name, dtype, op.result(dtype));
    }
  });
}

mlir::LogicalResult ViewOp::verify() {
  return check(*this, [&] {
    check_is_outside_kernels(*this);
    check_index_map(*this, getSource(), getIndices());
  });
}

mlir::LogicalResult ReshapeOp::verify() {
  return check(*this, [&] {
    check_is_outside_kernels(*this);
    check_gives(*this, getType().getShape());
    // Counts that depend on symbols become guards of the Plan.
    const Size excess = product(getType().getShape()) - product(shape_of(getSource()));
    if (excess.constant().value_or(0) != 0) fail("cannot change the number of elements");
  });
}

mlir::LogicalResult PadOp::verify() {
  return check(*this, [&] {
    check_is_outside_kernels(*this);
    check_gives(*this, shape_of(getFill()));
    check_is("its fill", getFill(), dtype_of(getSource()), shape_of(getFill()));
    check_indices(*this, getBefore(), 0);
    const std::size_t rank = shape_of(getFill()).size();
    if (getBefore().size() != rank || shape_of(getSource()).size() != rank)
      fail("needs a source and a start with {} axes", rank);
  });
}

mlir::LogicalResult ReduceOp::verify() {
  return check(*this, [&] {
    using enum MapKind;
    if (!llvm::is_contained({add, multiply, maximum, minimum}, getKind()))
      fail("cannot reduce by {}", info(getKind()).name);
    check_accumulates(getSource());
    check_axes(getAxes(), shape_of(getSource()).size());
    check_gives(*this, without_axes(shape_of(getSource()), getAxes()));
  });
}

mlir::LogicalResult PrefixSumOp::verify() {
  return check(*this, [&] {
    check_accumulates(getSource());
    if (dtype_of(getSource()) == bool_) fail("cannot accumulate in bool");
    check_gives(*this, shape_of(getSource()));
    check_axes({getAxis()}, domain_of(*this).size());
  });
}

mlir::LogicalResult MatmulOp::verify() {
  return check(*this, [&] {
    check_is_outside_kernels(*this);
    Sizes shape = shape_of(getA());
    if (shape.size() < 2 || shape_of(getB()).empty() || !is_float(dtype_of(getA())))
      fail("needs floats with at least 2 axes");
    Sizes other = shape;
    other.end()[-2] = shape.back();
    shape.back() = other.back() = shape_of(getB()).back();
    check_is("operand 1", getB(), dtype_of(getA()), other);
    check_gives(*this, shape);
  });
}

mlir::LogicalResult PositionOp::verify() {
  return check(*this, [&] {
    check_result(*this);
    if (!is_integer(dtype_of(getIndex()))) fail("needs an integer index");
    check_is("its result", getResult(), int64, shape_of(getIndex()));
    if (getWithin().size() != 1) fail("needs one size");
    check_indices(*this, getWithin(), 0);
  });
}

mlir::LogicalResult GatherOp::verify() {
  return check(*this, [&] {
    check_is_outside_kernels(*this);
    check_axes({getAxis()}, shape_of(getSource()).size());
    check_is("its positions", getPositions(), int64, getType().getShape());
    check_index_map(*this, getSource(), getIndices());
    if (getIndices()[getAxis()] != 0) fail("must have the index 0 on its axis");
  });
}

mlir::LogicalResult ScatterOp::verify() {
  return check(*this, [&] {
    check_is_outside_kernels(*this);
    Sizes shape = shape_of(getBase());
    check_gives(*this, shape);
    check_axes({getAxis()}, shape.size());
    if (getAdds()) check_accumulates(getBase());
    if (shape_of(getUpdates()).size() == shape.size())
      shape[getAxis()] = shape_of(getUpdates())[getAxis()];
    check_is("its updates", getUpdates(), dtype_of(getBase()), shape);
    check_is("its positions", getPositions(), int64, shape);
  });
}

std::vector<Sizes> CollectiveOp::shapes() {
  std::vector<Sizes> shapes;
  for (std::span rest(getParts()); !rest.empty();) {
    const std::int64_t rank = rest[0].constant().value_or(-1);
    if (rank < 0 || rank >= std::ssize(rest)) fail("has parts that are no list of shapes");
    shapes.emplace_back(rest.begin() + 1, rest.begin() + 1 + rank);
    rest = rest.subspan(1 + rank);
  }
  return shapes;
}

mlir::LogicalResult CollectiveOp::verify() {
  return check(*this, [&] {
    check_is_outside_kernels(*this);
    check_gives(*this, shape_of(getSource()));
    if (!collective_named(getKind())) fail("has no kind '{}'", getKind().str());
    if (!can_carry(kind(), dtype_of(getSource()))) fail("cannot combine {}", dtype_of(getSource()));
    if (getRanksAttr().getInt() < 1 || getRoot() >= getRanks())
      fail("needs its root among its ranks");
    check_indices(*this, getParts(), 0);
    Size elements = 0;
    for (const Sizes& shape : shapes()) elements = elements + product(shape);
    if (elements != product(shape_of(getSource()))) fail("has parts that do not fill its operand");
  });
}

mlir::LogicalResult CompositeOp::verify() {
  return check(*this, [&] {
    check_is_outside_kernels(*this);
    check_gives(*this, shape_of(getValue()));
    check_indices(*this, getParameters(), 0);
  });
}

}  // namespace jit::ir
