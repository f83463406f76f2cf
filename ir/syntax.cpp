// The text form of each op: its printer, then its parser.

#include <cmath>

#include <llvm/ADT/APSInt.h>

#include "ir/size_syntax.h"

namespace jit::ir {
namespace {

using mlir::failure;
using mlir::OpAsmParser;
using mlir::OpAsmPrinter;
using mlir::OperationState;
using mlir::ParseResult;
using mlir::success;

/// A NaN prints its bits, since a constant is its bits.
std::string literal(Scalar value) {
  if (!is_float(value.dtype()) || std::isinf(value.as_double())) return jit::to_string(value);
  if (std::isnan(value.as_double())) return fmt::format("nan({:#x})", value.bits());
  std::string text = jit::to_string(value);
  if (!llvm::is_contained(text, '.')) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

ParseResult parse_literal(OpAsmParser& parser, DType dtype, std::uint64_t& bits) {
  const llvm::SMLoc start = parser.getCurrentLocation();
  if (!is_float(dtype)) {
    llvm::APInt number;
    if (parser.parseInteger(number)) return failure();
    const bool is_negative = number.getBitWidth() > 1 && number.isNegative();  // `true` has one bit
    const llvm::APSInt wanted(number, /*isUnsigned=*/!is_negative);
    const Scalar value(dtype, wanted.extOrTrunc(64).getZExtValue());
    const llvm::APSInt held(llvm::APInt(64, value.as_int64()), !is_signed_integer(dtype));
    if (!llvm::APSInt::isSameValue(wanted, held)) {
      return parser.emitError(start, "the constant does not fit ") << jit::to_string(dtype);
    }
    bits = value.bits();
    return success();
  }
  if (succeeded(parser.parseOptionalKeyword("nan"))) {
    return failure(parser.parseLParen() || parser.parseInteger(bits) || parser.parseRParen());
  }
  const bool negative = succeeded(parser.parseOptionalMinus());
  double magnitude = INFINITY;
  if (failed(parser.parseOptionalKeyword("inf")) && parser.parseFloat(magnitude)) return failure();
  bits = Scalar::of(negative ? -magnitude : magnitude).cast(dtype).bits();
  return success();
}

template <class Values>
void print_types(OpAsmPrinter& printer, Values values) {
  llvm::interleaveComma(values, printer, [&](mlir::Value v) { printer << to_string(type_of(v)); });
}

ParseResult parse_types(OpAsmParser& parser, llvm::SmallVectorImpl<mlir::Type>& types) {
  return parser.parseCommaSeparatedList([&] {
    TensorType type;
    const ParseResult result = parse_type(parser, type);
    types.push_back(type);
    return result;
  });
}

/// `%x[d0, d1] : f32[2, 4]`, which `view` and `read` share.
template <class Op>
void print_indexed(OpAsmPrinter& printer, Op op) {
  printer << ' ' << op.getSource() << jit::to_string(op.getIndices()) << " : "
          << to_string(op.getSource().getType());
}

ParseResult parse_indexed(OpAsmParser& parser, OperationState& state, TensorType& type) {
  OpAsmParser::UnresolvedOperand source;
  Sizes indices;
  if (parser.parseOperand(source) || parse_sizes(parser, indices) || parser.parseColon() ||
      parse_type(parser, type)) {
    return failure();
  }
  state.addAttribute("indices", SizesAttr::get(parser.getContext(), indices));
  return parser.resolveOperand(source, type, state.operands);
}

}  // namespace

void GraphOp::print(OpAsmPrinter& printer) {
  printer << ' ' << getLabelAttr() << " version " << kFormatVersion;
  if (!getSymbols().empty()) printer << " symbols " << getSymbols();
  if (getStridedOutputs()) printer << " strided_outputs";
  printer << " (";
  llvm::interleaveComma(getBody()->getArguments(), printer, [&](mlir::BlockArgument argument) {
    printer << argument << ": " << to_string(type_of(argument));
    const auto input = llvm::cast<mlir::DictionaryAttr>(getInputs()[argument.getArgNumber()]);
    printer.printOptionalAttrDict(input.getValue());
  });
  printer << ") ";
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

ParseResult GraphOp::parse(OpAsmParser& parser, OperationState& state) {
  mlir::Builder& builder = parser.getBuilder();
  std::string label;
  int version = 0;
  if (parser.parseString(&label) || parser.parseKeyword("version") ||
      parser.parseInteger(version)) {
    return failure();
  }
  if (version < 1 || version > kFormatVersion) {
    return parser.emitError(parser.getNameLoc(), "has format version ")
           << version << ", and this release reads versions up to " << kFormatVersion;
  }
  mlir::ArrayAttr symbols = builder.getArrayAttr({});
  if (succeeded(parser.parseOptionalKeyword("symbols")) && parser.parseAttribute(symbols)) {
    return failure();
  }
  if (succeeded(parser.parseOptionalKeyword("strided_outputs"))) {
    state.addAttribute("strided_outputs", builder.getUnitAttr());
  }

  llvm::SmallVector<OpAsmParser::Argument> arguments;
  llvm::SmallVector<mlir::Attribute> inputs;
  const auto parse_input = [&]() -> ParseResult {
    TensorType type;
    mlir::NamedAttrList attributes;
    if (parser.parseArgument(arguments.emplace_back()) || parser.parseColon() ||
        parse_type(parser, type) || parser.parseOptionalAttrDict(attributes)) {
      return failure();
    }
    arguments.back().type = type;
    inputs.push_back(attributes.getDictionary(parser.getContext()));
    return success();
  };
  if (parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Paren, parse_input)) return failure();
  state.addAttribute("label", builder.getStringAttr(label));
  state.addAttribute("symbols", symbols);
  state.addAttribute("inputs", builder.getArrayAttr(inputs));
  return parser.parseRegion(*state.addRegion(), arguments);
}

void YieldOp::print(OpAsmPrinter& printer) {
  if (getValues().empty()) return;
  printer << ' ' << getValues() << " : ";
  print_types(printer, getValues());
}

ParseResult YieldOp::parse(OpAsmParser& parser, OperationState& state) {
  llvm::SmallVector<OpAsmParser::UnresolvedOperand> values;
  llvm::SmallVector<mlir::Type> types;
  return failure(parser.parseOperandList(values) ||
                 (!values.empty() && (parser.parseColon() || parse_types(parser, types))) ||
                 parser.resolveOperands(values, types, parser.getNameLoc(), state.operands));
}

void GuardOp::print(OpAsmPrinter& printer) {
  printer << ' ' << jit::to_string(getRelation()) << ' ' << jit::to_string(getSize()[0]);
}

ParseResult GuardOp::parse(OpAsmParser& parser, OperationState& state) {
  llvm::StringRef name;
  Size size;
  if (parser.parseKeyword(&name) || parse_size(parser, size)) return failure();
  for (const Relation relation : {Relation::zero, Relation::nonzero, Relation::nonnegative}) {
    if (name != jit::to_string(relation)) continue;
    mlir::OpBuilder builder(parser.getContext());
    build(builder, state, Sizes{size}, relation);
    return success();
  }
  return parser.emitError(parser.getNameLoc(), "expects zero, nonzero or nonnegative");
}

void ConstantOp::print(OpAsmPrinter& printer) {
  printer << ' ' << to_string(getType()) << " = " << literal(value());
}

ParseResult ConstantOp::parse(OpAsmParser& parser, OperationState& state) {
  TensorType type;
  std::uint64_t bits = 0;
  if (parse_type(parser, type) || parser.parseEqual() ||
      parse_literal(parser, type.getDtype(), bits)) {
    return failure();
  }
  state.addAttribute("bits", parser.getBuilder().getI64IntegerAttr(static_cast<int64_t>(bits)));
  state.addTypes(type);
  return success();
}

void IotaOp::print(OpAsmPrinter& printer) {
  printer << ' ' << to_string(getType()) << " = " << jit::to_string(getFormula()[0]);
}

ParseResult IotaOp::parse(OpAsmParser& parser, OperationState& state) {
  TensorType type;
  Size formula;
  if (parse_type(parser, type) || parser.parseEqual() || parse_size(parser, formula)) {
    return failure();
  }
  state.addAttribute("formula", SizesAttr::get(parser.getContext(), {formula}));
  state.addTypes(type);
  return success();
}

void MapOp::print(OpAsmPrinter& printer) {
  const TensorType type = type_of(getInputs().back());
  printer << ' ' << info(getKind()).name << ' ' << getInputs() << " : " << to_string(type);
  if (getType() != type) printer << " -> " << jit::to_string(getType().getDtype());
}

ParseResult MapOp::parse(OpAsmParser& parser, OperationState& state) {
  llvm::StringRef name;
  llvm::SmallVector<OpAsmParser::UnresolvedOperand> operands;
  TensorType type;
  if (parser.parseKeyword(&name) || parser.parseOperandList(operands) || parser.parseColon() ||
      parse_type(parser, type)) {
    return failure();
  }
  const std::optional<MapKind> kind = parse_map_kind(name);
  if (!kind) return parser.emitError(parser.getNameLoc(), "has the unknown kind '") << name << "'";
  DType result = type.getDtype();
  if (succeeded(parser.parseOptionalArrow()) && parse_dtype(parser, result)) return failure();

  const auto with = [&](DType dtype) {
    return TensorType::get(type.getContext(), dtype, type.getShape());
  };
  llvm::SmallVector<mlir::Type> types(operands.size(), type);
  if (kind == MapKind::where && !types.empty()) types[0] = with(bool_);
  state.addAttribute("kind", parser.getBuilder().getI32IntegerAttr(static_cast<int>(*kind)));
  state.addTypes(with(result));
  return parser.resolveOperands(operands, types, parser.getNameLoc(), state.operands);
}

void ViewOp::print(OpAsmPrinter& printer) {
  print_indexed(printer, *this);
  printer << " -> " << to_string(getType());
}

ParseResult ViewOp::parse(OpAsmParser& parser, OperationState& state) {
  TensorType type;
  if (parse_indexed(parser, state, type) || parser.parseArrow() || parse_type(parser, type)) {
    return failure();
  }
  state.addTypes(type);
  return success();
}

void ReadOp::print(OpAsmPrinter& printer) { print_indexed(printer, *this); }

ParseResult ReadOp::parse(OpAsmParser& parser, OperationState& state) {
  TensorType type;
  if (parse_indexed(parser, state, type)) return failure();
  state.addTypes(TensorType::get(parser.getContext(), type.getDtype(), {}));
  return success();
}

void KernelOp::print(OpAsmPrinter& printer) {
  printer << ' ';
  print_types(printer, getResults());
  printer << " because " << getReasons() << ' ';
  printer.printRegion(getRegion());
}

ParseResult KernelOp::parse(OpAsmParser& parser, OperationState& state) {
  mlir::ArrayAttr reasons;
  return failure(parse_types(parser, state.types) || parser.parseKeyword("because") ||
                 parser.parseAttribute(reasons, "reasons", state.attributes) ||
                 parser.parseRegion(*state.addRegion()));
}

}  // namespace jit::ir
