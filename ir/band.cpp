#include "ir/band.h"

#include "ir/size_syntax.h"

namespace jit::ir {
namespace {

constexpr llvm::StringLiteral kBand = "band";

SizesAttr to_attribute(mlir::MLIRContext* context, const Band& band) {
  return SizesAttr::get(context, Sizes{band.number, band.rows, band.length});
}

}  // namespace

std::optional<Band> band_of(mlir::Operation* op) {
  const auto attribute = llvm::cast_if_present<SizesAttr>(op->getDiscardableAttr(kBand));
  if (!attribute) return std::nullopt;
  const Sizes& fields = attribute.getSizes();
  return Band{static_cast<int>(fields[0].constant_term()), fields[1], fields[2]};
}

int band_number(mlir::Operation* op) {
  const std::optional<Band> band = band_of(op);
  return band ? band->number : -1;
}

void set_band(mlir::Operation* op, const Band& band) {
  op->setDiscardableAttr(kBand, to_attribute(op->getContext(), band));
}

void print_band(mlir::OpAsmPrinter& printer, mlir::Operation* op) {
  if (const std::optional<Band> band = band_of(op))
    printer << " band " << band->number << " of "
            << jit::to_string(Sizes{band->rows, band->length});
}

mlir::ParseResult parse_band(mlir::OpAsmParser& parser, mlir::OperationState& state) {
  if (failed(parser.parseOptionalKeyword(kBand))) return mlir::success();
  Band band{};
  if (parser.parseInteger(band.number) || parser.parseKeyword("of") || parser.parseLSquare() ||
      parse_size(parser, band.rows) || parser.parseComma() || parse_size(parser, band.length) ||
      parser.parseRSquare()) {
    return mlir::failure();
  }
  state.addAttribute(kBand, to_attribute(parser.getContext(), band));
  return mlir::success();
}

}  // namespace jit::ir
