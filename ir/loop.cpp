// The text form, the rules and the data flow of `jit.loop`.

#include "ir/loop.h"

#include "base/errors.h"
#include "ir/checks.h"
#include "ir/plain_syntax.h"
#include "ir/size_syntax.h"

namespace jit::ir {
namespace {

void check_has_type(std::string_view what, std::size_t position, mlir::Value value,
                    TensorType type) {
  check_is(fmt::format("{} {}", what, position), value, type.getDtype(), type.getShape());
}

}  // namespace

bool has_collective(mlir::Operation* op) {
  return op->walk([](CollectiveOp) { return mlir::WalkResult::interrupt(); }).wasInterrupted();
}

llvm::DenseSet<mlir::Value> sources_in(LoopOp loop, llvm::function_ref<bool(unsigned)> is_chosen,
                                       llvm::function_ref<bool(mlir::Value)> counts) {
  llvm::SmallVector<mlir::Value> work;
  for (unsigned i = 0; i < loop.getNumResults(); ++i) {
    if (!is_chosen(i)) continue;
    work.push_back(loop.isCarry(i) ? loop.getBody()->getArgument(i)
                                   : loop.getYield()->getOperand(i));
  }
  llvm::DenseSet<mlir::Value> found;
  while (!work.empty()) {
    const mlir::Value value = work.pop_back_val();
    if (!counts(value) || !found.insert(value).second) continue;
    if (mlir::Operation* op = value.getDefiningOp()) {
      llvm::append_range(work, op->getOperands());
    } else if (const unsigned i = llvm::cast<mlir::BlockArgument>(value).getArgNumber();
               loop.isCarry(i)) {
      work.push_back(loop.getYield()->getOperand(i));
    }
  }
  return found;
}

void LoopOp::print(mlir::OpAsmPrinter& printer) {
  printer << ' ' << jit::to_string(getCount()) << " carries " << getCarries() << " slices "
          << getSlices() << (getReverses() ? " reverses (" : " (");
  llvm::interleaveComma(getBody()->getArguments(), printer, [&](mlir::BlockArgument argument) {
    const mlir::Value operand = getOperand(argument.getArgNumber());
    printer << argument << " = " << operand << " : " << to_string(type_of(operand));
  });
  printer << ") -> ";
  print_types(printer, getResults());
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

mlir::ParseResult LoopOp::parse(mlir::OpAsmParser& parser, mlir::OperationState& state) {
  using mlir::failure;
  mlir::Builder& builder = parser.getBuilder();
  Sizes count;
  std::int32_t carries = 0;
  std::int32_t slices = 0;
  if (parse_sizes(parser, count) || parser.parseKeyword("carries") ||
      parser.parseInteger(carries) || parser.parseKeyword("slices") ||
      parser.parseInteger(slices)) {
    return failure();
  }
  state.addAttribute("count", SizesAttr::get(parser.getContext(), count));
  state.addAttribute("carries", builder.getI32IntegerAttr(carries));
  state.addAttribute("slices", builder.getI32IntegerAttr(slices));
  if (succeeded(parser.parseOptionalKeyword("reverses")))
    state.addAttribute("reverses", builder.getUnitAttr());

  llvm::SmallVector<mlir::OpAsmParser::Argument> arguments;
  const auto parse_input = [&]() -> mlir::ParseResult {
    const auto beyond_carries = std::ssize(arguments) - carries;
    mlir::OpAsmParser::UnresolvedOperand operand;
    TensorType type;
    if (parser.parseArgument(arguments.emplace_back()) || parser.parseEqual() ||
        parser.parseOperand(operand) || parser.parseColon() || parse_type(parser, type)) {
      return failure();
    }
    arguments.back().type = beyond_carries >= 0 && beyond_carries < slices ? entry_of(type) : type;
    return parser.resolveOperand(operand, type, state.operands);
  };
  return failure(parser.parseCommaSeparatedList(mlir::OpAsmParser::Delimiter::Paren, parse_input) ||
                 parser.parseArrow() || parse_types(parser, state.types) ||
                 parser.parseRegion(*state.addRegion(), arguments));
}

mlir::LogicalResult LoopOp::verify() {
  return check(*this, [&] {
    if (getCount().size() != 1) fail("needs one count");
    check_indices(*this, getCount(), 0);
    if (std::uint64_t{getCarries()} + getSlices() > getNumOperands())
      fail("has more carries and slices than operands");
    if (getBody()->getNumArguments() != getNumOperands())
      fail("needs an argument for each operand");
    for (const auto [i, operand, argument] :
         llvm::enumerate(getInputs(), getBody()->getArguments())) {
      if (!llvm::isa<TensorType>(argument.getType())) fail("has an argument that is not a tensor");
      const TensorType type = type_of(argument);
      const bool is_slice = !isCarry(i) && !isInvariant(i);
      check_has_type("operand", i, operand, is_slice ? stack_of(type, getCount()[0]) : type);
    }
    for (const mlir::Value result : getResults()) check_type(*this, result);
  });
}

mlir::LogicalResult LoopOp::verifyRegions() {
  for (mlir::Operation& op : *getBody()) {
    if (op.getDialect() != (*this)->getDialect()) return op.emitOpError("is not a jit op");
  }
  return check(*this, [&] {
    if (!llvm::isa<YieldOp>(getYield()) || getYield()->getNumOperands() != getNumResults() ||
        getNumResults() < std::max(getCarries(), 1U)) {
      fail("must yield each carry, and one value for each further result");
    }
    for (const auto [i, result, value] : llvm::enumerate(getResults(), getYield()->getOperands())) {
      const TensorType type = type_of(value);
      if (isCarry(i)) check_has_type("the next carry", i, value, type_of(getOperand(i)));
      check_has_type("result", i, result, isCarry(i) ? type : stack_of(type, getCount()[0]));
    }
  });
}

}  // namespace jit::ir
