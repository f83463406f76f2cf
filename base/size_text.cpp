// How sizes print. ir/size_syntax.cpp reads the same form back.

#include "base/size.h"

namespace jit {
namespace {

std::string operand_text(const Size& size) {
  const std::string text = to_string(size);
  const bool is_one_token = text.find_first_of(" -") == std::string::npos;
  return is_one_token ? text : "(" + text + ")";
}

std::string factor_text(const Size::Factor& factor) {
  const auto& [variable, operands] = factor;
  if (operands.size() == 1) return fmt::format("max({}, 0)", operands[0]);
  if (operands.size() == 2) {
    return fmt::format("({} floordiv {})", operand_text(operands[0]), operand_text(operands[1]));
  }
  return fmt::format("{}{}", variable.kind == Size::Variable::Kind::index ? 'd' : 's', variable.id);
}

void append_term(std::string& text, std::int64_t coefficient,
                 const std::vector<Size::Factor>& factors) {
  if (text.empty()) {
    text += coefficient < 0 ? "-" : "";
  } else {
    text += coefficient < 0 ? " - " : " + ";
  }
  const auto magnitude = coefficient < 0 ? 0 - static_cast<std::uint64_t>(coefficient)
                                         : static_cast<std::uint64_t>(coefficient);
  std::string term = magnitude != 1 || factors.empty() ? std::to_string(magnitude) : "";
  for (const Size::Factor& factor : factors) {
    term += (term.empty() ? "" : " * ") + factor_text(factor);
  }
  text += term;
}

}  // namespace

std::string to_string(const Size& size) {
  std::string text;
  for (const Size::Term& term : size.terms_) append_term(text, term.coefficient, term.factors);
  if (size.constant_ != 0 || text.empty()) append_term(text, size.constant_, {});
  return text;
}

std::string to_string(const Sizes& sizes) {
  std::string text;
  for (const Size& size : sizes) text += (text.empty() ? "" : ", ") + to_string(size);
  return "[" + text + "]";
}

std::string to_string(Relation relation) {
  if (relation == Relation::nonnegative) return "nonnegative";
  return relation == Relation::zero ? "zero" : "nonzero";
}

}  // namespace jit
