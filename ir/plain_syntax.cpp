#include "ir/plain_syntax.h"

#include "ir/size_syntax.h"

namespace jit::ir {
namespace {

using mlir::failure;
using mlir::success;

/// Sizes, a string, an integer, or nothing for a flag.
mlir::ParseResult parse_value(mlir::OpAsmParser& parser, mlir::Attribute& value) {
  mlir::Builder& builder = parser.getBuilder();
  if (succeeded(parser.parseOptionalLSquare())) {
    Sizes sizes;
    const auto parse_one = [&] { return parse_size(parser, sizes.emplace_back()); };
    if (failed(parser.parseOptionalRSquare()) &&
        (parser.parseCommaSeparatedList(parse_one) || parser.parseRSquare())) {
      return failure();
    }
    value = SizesAttr::get(parser.getContext(), sizes);
  } else if (std::string text; succeeded(parser.parseOptionalString(&text))) {
    value = builder.getStringAttr(text);
  } else {
    std::int32_t number = 0;
    const mlir::OptionalParseResult parsed = parser.parseOptionalInteger(number);
    if (parsed.has_value() && failed(*parsed)) return failure();
    value = builder.getUnitAttr();
    if (parsed.has_value()) value = builder.getI32IntegerAttr(number);
  }
  return success();
}

}  // namespace

void print_types(mlir::OpAsmPrinter& printer, mlir::ValueRange values) {
  llvm::interleaveComma(values, printer, [&](mlir::Value v) { printer << to_string(type_of(v)); });
}

mlir::ParseResult parse_types(mlir::OpAsmParser& parser, llvm::SmallVectorImpl<mlir::Type>& types) {
  return parser.parseCommaSeparatedList([&] {
    TensorType type;
    const mlir::ParseResult result = parse_type(parser, type);
    types.push_back(type);
    return result;
  });
}

void print_plain(mlir::OpAsmPrinter& printer, mlir::Operation* op) {
  printer << ' ' << op->getOperands();
  for (const mlir::StringAttr name : op->getName().getAttributeNames()) {
    const mlir::Attribute value = op->getAttr(name);
    if (!value) continue;
    printer << ' ' << name.getValue();
    if (const auto sizes = llvm::dyn_cast<SizesAttr>(value))
      printer << ' ' << jit::to_string(sizes.getSizes());
    if (const auto number = llvm::dyn_cast<mlir::IntegerAttr>(value))
      printer << ' ' << number.getInt();
    if (llvm::isa<mlir::StringAttr>(value)) printer << ' ' << value;
  }
  printer << " : ";
  print_types(printer, op->getOperands());
  printer << " -> ";
  print_types(printer, op->getResults());
}

mlir::ParseResult parse_plain(mlir::OpAsmParser& parser, mlir::OperationState& state) {
  llvm::SmallVector<mlir::OpAsmParser::UnresolvedOperand> operands;
  if (parser.parseOperandList(operands)) return failure();
  for (llvm::StringRef name; succeeded(parser.parseOptionalKeyword(&name));) {
    if (!llvm::is_contained(state.name.getAttributeNames(), name) || state.attributes.get(name))
      return parser.emitError(parser.getNameLoc(), "does not expect '") << name << "'";
    mlir::Attribute value;
    if (parse_value(parser, value)) return failure();
    state.addAttribute(name, value);
  }
  const auto error = [&] { return parser.emitError(parser.getNameLoc()); };
  llvm::SmallVector<mlir::Type> types;
  return failure(failed(state.name.verifyInherentAttrs(state.attributes, error)) ||
                 parser.parseColon() || parse_types(parser, types) || parser.parseArrow() ||
                 parse_types(parser, state.types) ||
                 parser.resolveOperands(operands, types, parser.getNameLoc(), state.operands));
}

}  // namespace jit::ir
