// The ops that have a text form of their own: each one's printer, then its parser.

#include <cmath>

#include <llvm/ADT/APSInt.h>

#include "base/errors.h"
#include "ir/band.h"
#include "ir/index_map.h"
#include "ir/plain_syntax.h"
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

/// `%x[d0, d1]`, which `view` and `read` share.
ParseResult parse_indexed(OpAsmParser& parser, OperationState& state,
                          OpAsmParser::UnresolvedOperand& source) {
  Sizes indices;
  if (parser.parseOperand(source) || parse_sizes(parser, indices)) return failure();
  state.addAttribute("indices", SizesAttr::get(parser.getContext(), indices));
  return success();
}

ParseResult parse_kind(OpAsmParser& parser, OperationState& state, MapKind& kind) {
  llvm::StringRef name;
  if (parser.parseKeyword(&name)) return failure();
  const std::optional<MapKind> known = parse_map_kind(name);
  if (!known) return parser.emitError(parser.getNameLoc(), "has the unknown kind '") << name << "'";
  kind = *known;
  state.addAttribute("kind", parser.getBuilder().getI32IntegerAttr(static_cast<int>(kind)));
  return success();
}

std::string axes_text(llvm::ArrayRef<std::int64_t> axes) {
  return jit::to_string(Sizes(axes.begin(), axes.end()));
}

ParseResult parse_axes(OpAsmParser& parser, llvm::SmallVectorImpl<std::int64_t>& axes) {
  return parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Square,
                                        [&] { return parser.parseInteger(axes.emplace_back()); });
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
  if (getSize().size() > 1) printer << " unless " << jit::to_string(getSize()[1]);
}

ParseResult GuardOp::parse(OpAsmParser& parser, OperationState& state) {
  llvm::StringRef name;
  Sizes sizes(1);
  if (parser.parseKeyword(&name) || parse_size(parser, sizes[0]) ||
      (succeeded(parser.parseOptionalKeyword("unless")) &&
       parse_size(parser, sizes.emplace_back()))) {
    return failure();
  }
  for (const Relation relation : {Relation::zero, Relation::nonzero, Relation::nonnegative}) {
    if (name != jit::to_string(relation)) continue;
    mlir::OpBuilder builder(parser.getContext());
    build(builder, state, sizes, relation);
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
  MapKind kind{};
  llvm::SmallVector<OpAsmParser::UnresolvedOperand> operands;
  TensorType type;
  if (parse_kind(parser, state, kind) || parser.parseOperandList(operands) || parser.parseColon() ||
      parse_type(parser, type)) {
    return failure();
  }
  DType result = type.getDtype();
  if (succeeded(parser.parseOptionalArrow()) && parse_dtype(parser, result)) return failure();

  const auto with = [&](DType dtype) {
    return TensorType::get(type.getContext(), dtype, type.getShape());
  };
  llvm::SmallVector<mlir::Type> types(operands.size(), type);
  if (kind == MapKind::where && !types.empty()) types[0] = with(bool_);
  state.addTypes(with(result));
  return parser.resolveOperands(operands, types, parser.getNameLoc(), state.operands);
}

void ViewOp::print(OpAsmPrinter& printer) {
  printer << ' ' << getSource() << jit::to_string(getIndices()) << " : "
          << to_string(getSource().getType()) << " -> " << to_string(getType());
}

ParseResult ViewOp::parse(OpAsmParser& parser, OperationState& state) {
  OpAsmParser::UnresolvedOperand source;
  TensorType type;
  return failure(parse_indexed(parser, state, source) || parser.parseColon() ||
                 parse_type(parser, type) || parser.resolveOperand(source, type, state.operands) ||
                 parser.parseArrow() || parse_types(parser, state.types));
}

void ReduceOp::print(OpAsmPrinter& printer) {
  printer << ' ' << info(getKind()).name << ' ' << getSource() << ' ' << axes_text(getAxes())
          << " : " << to_string(getSource().getType());
}

ParseResult ReduceOp::parse(OpAsmParser& parser, OperationState& state) {
  MapKind kind{};
  OpAsmParser::UnresolvedOperand source;
  llvm::SmallVector<std::int64_t> axes;
  TensorType type;
  if (parse_kind(parser, state, kind) || parser.parseOperand(source) || parse_axes(parser, axes) ||
      parser.parseColon() || parse_type(parser, type)) {
    return failure();
  }
  state.addAttribute("axes", parser.getBuilder().getDenseI64ArrayAttr(axes));
  state.addTypes(
      TensorType::get(parser.getContext(), type.getDtype(), without_axes(type.getShape(), axes)));
  return parser.resolveOperand(source, type, state.operands);
}

void ReadOp::print(OpAsmPrinter& printer) {
  printer << ' ' << getSource() << jit::to_string(getIndices());
  if (getPosition()) printer << " along " << getAxis().value_or(0) << " at " << getPosition();
  printer << (getOrZero() ? " or_zero : " : " : ") << to_string(getSource().getType());
}

ParseResult ReadOp::parse(OpAsmParser& parser, OperationState& state) {
  llvm::SmallVector<OpAsmParser::UnresolvedOperand, 2> operands(1);
  if (parse_indexed(parser, state, operands[0])) return failure();
  if (std::int32_t axis = 0; succeeded(parser.parseOptionalKeyword("along"))) {
    if (parser.parseInteger(axis) || parser.parseKeyword("at") ||
        parser.parseOperand(operands.emplace_back())) {
      return failure();
    }
    state.addAttribute("axis", parser.getBuilder().getI32IntegerAttr(axis));
  }
  if (succeeded(parser.parseOptionalKeyword("or_zero")))
    state.addAttribute("or_zero", parser.getBuilder().getUnitAttr());
  TensorType type;
  if (parser.parseColon() || parse_type(parser, type)) return failure();
  state.addTypes(TensorType::get(parser.getContext(), type.getDtype(), {}));
  llvm::SmallVector<mlir::Type, 2> types{type, TensorType::get(parser.getContext(), int64, {})};
  types.resize(operands.size());
  return parser.resolveOperands(operands, types, parser.getNameLoc(), state.operands);
}

void KernelOp::print(OpAsmPrinter& printer) {
  printer << ' ';
  print_types(printer, getResults());
  const auto is_own_loop_nest = [&](mlir::Value result) { return shape_of(result) == getLoops(); };
  if (!getInner().empty() || !llvm::all_of(getResults(), is_own_loop_nest) ||
      getOffsets() != Sizes(getNumResults(), position_in(getLoops()))) {
    printer << " loops " << jit::to_string(getLoops()) << " inner " << axes_text(getInner())
            << " at " << jit::to_string(getOffsets());
  }
  print_band(printer, *this);
  printer << " because " << getReasons() << ' ';
  printer.printRegion(getRegion());
}

ParseResult KernelOp::parse(OpAsmParser& parser, OperationState& state) {
  if (parse_types(parser, state.types)) return failure();
  Sizes loops = llvm::cast<TensorType>(state.types[0]).getShape();
  llvm::SmallVector<std::int64_t> inner;
  Sizes offsets;
  if (succeeded(parser.parseOptionalKeyword("loops"))) {
    loops.clear();
    if (parse_sizes(parser, loops) || parser.parseKeyword("inner") || parse_axes(parser, inner) ||
        parser.parseKeyword("at") || parse_sizes(parser, offsets)) {
      return failure();
    }
  } else {
    try {
      offsets.assign(state.types.size(), position_in(loops));
    } catch (const Error& error) {
      return parser.emitError(parser.getNameLoc(), error.what());
    }
  }
  state.addAttribute("loops", SizesAttr::get(parser.getContext(), loops));
  state.addAttribute("inner", parser.getBuilder().getDenseI64ArrayAttr(inner));
  state.addAttribute("offsets", SizesAttr::get(parser.getContext(), offsets));
  mlir::ArrayAttr reasons;
  return failure(parse_band(parser, state) || parser.parseKeyword("because") ||
                 parser.parseAttribute(reasons, "reasons", state.attributes) ||
                 parser.parseRegion(*state.addRegion()));
}

}  // namespace jit::ir
