// The text form of sizes and of the type and the attribute made of them.

#include "ir/size_syntax.h"

#include "base/errors.h"

namespace jit::ir {
namespace {

constexpr int kMaxNesting = 64;

/// Recursive descent. A parse error has been reported when a method gives nothing.
class SizeParser {
 public:
  explicit SizeParser(mlir::AsmParser& parser) : parser_(parser) {}

  std::optional<Size> sum() {
    std::optional<Size> total = term();
    while (total) {
      const bool adds = mlir::succeeded(parser_.parseOptionalPlus());
      if (!adds && mlir::failed(parser_.parseOptionalMinus())) break;
      const std::optional<Size> next = term();
      if (!next) return std::nullopt;
      total = adds ? *total + *next : *total - *next;
    }
    return total;
  }

 private:
  std::optional<Size> term() {
    std::optional<Size> total = factor();
    for (int factors = 1; total; ++factors) {
      const bool multiplies = mlir::succeeded(parser_.parseOptionalStar());
      if (!multiplies && mlir::failed(parser_.parseOptionalKeyword("floordiv"))) break;
      if (factors > kMaxNesting) fail("a size has more than {} factors", kMaxNesting);
      const std::optional<Size> next = factor();
      if (!next) return std::nullopt;
      total = multiplies ? *total * *next : floor_div(*total, *next);
    }
    return total;
  }

  std::optional<Size> factor() {
    if (++nesting_ > kMaxNesting) fail("a size is nested more than {} deep", kMaxNesting);
    std::optional<Size> value;
    if (mlir::succeeded(parser_.parseOptionalMinus())) {
      value = factor();
      if (value) value = 0 - *value;
    } else if (mlir::succeeded(parser_.parseOptionalLParen())) {
      value = sum();
      if (value && parser_.parseRParen()) value.reset();
    } else if (mlir::succeeded(parser_.parseOptionalKeyword("max"))) {
      value = maximum();
    } else {
      value = token();
    }
    --nesting_;
    return value;
  }

  std::optional<Size> maximum() {
    const std::optional<Size> a = parser_.parseLParen() ? std::nullopt : sum();
    const std::optional<Size> b = !a || parser_.parseComma() ? std::nullopt : sum();
    return !b || parser_.parseRParen() ? std::nullopt : std::optional(max(*a, *b));
  }

  std::optional<Size> token() {
    if (llvm::StringRef name; mlir::succeeded(parser_.parseOptionalKeyword(&name))) {
      std::uint16_t id = 0;
      if (name.drop_front().getAsInteger(10, id) || (name[0] != 's' && name[0] != 'd')) {
        fail("expected a number, a symbol (s0) or an index (d0), got '{}'", name.str());
      }
      return name[0] == 's' ? Size::symbol(id) : Size::index(id);
    }
    llvm::APInt number;
    if (parser_.parseInteger(number)) return std::nullopt;
    if (number.getActiveBits() > 63) fail("a size overflows 64 bits");
    return Size(static_cast<std::int64_t>(number.getZExtValue()));
  }

  mlir::AsmParser& parser_;
  int nesting_ = 0;
};

}  // namespace

mlir::ParseResult parse_size(mlir::AsmParser& parser, Size& size) {
  const llvm::SMLoc start = parser.getCurrentLocation();
  try {
    const std::optional<Size> parsed = SizeParser(parser).sum();
    if (parsed) size = *parsed;
    return mlir::success(parsed.has_value());
  } catch (const Error& error) {
    return parser.emitError(start, error.what());
  }
}

mlir::ParseResult parse_sizes(mlir::AsmParser& parser, Sizes& sizes) {
  return parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square,
                                        [&] { return parse_size(parser, sizes.emplace_back()); });
}

mlir::ParseResult parse_dtype(mlir::AsmParser& parser, DType& dtype) {
  const llvm::SMLoc start = parser.getCurrentLocation();
  llvm::StringRef name;
  if (parser.parseKeyword(&name)) return mlir::failure();
  const std::optional<DType> parsed = jit::parse_dtype(name);
  if (!parsed) return parser.emitError(start, "unknown dtype '") << name << "'";
  dtype = *parsed;
  return mlir::success();
}

mlir::ParseResult parse_type(mlir::AsmParser& parser, TensorType& type) {
  DType dtype{};
  Sizes shape;
  if (parse_dtype(parser, dtype) || parse_sizes(parser, shape)) return mlir::failure();
  type = TensorType::get(parser.getContext(), dtype, shape);
  return mlir::success();
}

std::string to_string(TensorType type) {
  return jit::to_string(type.getDtype()) + jit::to_string(type.getShape());
}

mlir::Type TensorType::parse(mlir::AsmParser& parser) {
  TensorType type;
  if (parser.parseLess() || parse_type(parser, type) || parser.parseGreater()) return {};
  return type;
}

void TensorType::print(mlir::AsmPrinter& printer) const {
  printer << '<' << to_string(*this) << '>';
}

mlir::Attribute SizesAttr::parse(mlir::AsmParser& parser, mlir::Type /*type*/) {
  Sizes sizes;
  if (parser.parseLess() || parse_sizes(parser, sizes) || parser.parseGreater()) return {};
  return get(parser.getContext(), sizes);
}

void SizesAttr::print(mlir::AsmPrinter& printer) const {
  printer << '<' << jit::to_string(getSizes()) << '>';
}

}  // namespace jit::ir
