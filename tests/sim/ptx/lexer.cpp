#include "sim/ptx/lexer.h"

#include <algorithm>

#include "sim/fault.h"

namespace fusejit::sim {
namespace {

bool is_word_character(char c) {
  const bool alphanumeric =
      (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  return alphanumeric || c == '_' || c == '$' || c == '%' || c == '.';
}

// The length of `text` up to and including `terminator`, or all of it.
size_t length_through(std::string_view text, std::string_view terminator) {
  const size_t at = text.find(terminator, 1);
  return at == std::string_view::npos ? text.size() : at + terminator.size();
}

size_t token_length(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] == '"') return length_through(text, "\"");
  if (!is_word_character(text[0])) return 1;
  size_t length = 1;
  while (length < text.size() && is_word_character(text[length])) {
    if (text[0] == '.' && text[length] == '.') break;  // ".reg.b32" is two directives
    ++length;
  }
  return length;
}

}  // namespace

std::string_view Lexer::take() {
  if (at_end()) fail("more text");
  const std::string_view token = token_;
  advance();
  return token;
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("'{}'", token));
}

void Lexer::skip_line() {
  const int line = line_;
  while (!at_end() && line_ == line) advance();
}

void Lexer::fail(std::string_view expected) const {
  refuse(CUDA_ERROR_INVALID_PTX, "PTX line {}: expected {}, found '{}'", line_, expected, token_);
}

void Lexer::advance() {
  skip_blanks();
  token_ = rest_.substr(0, token_length(rest_));
  rest_.remove_prefix(token_.size());
}

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    if (rest_[0] == ' ' || rest_[0] == '\t' || rest_[0] == '\n' || rest_[0] == '\r') {
      skip(1);
    } else if (rest_.starts_with("//")) {
      skip(length_through(rest_, "\n"));
    } else if (rest_.starts_with("/*")) {
      skip(length_through(rest_, "*/"));
    } else {
      return;
    }
  }
}

void Lexer::skip(size_t count) {
  line_ += std::ranges::count(rest_.substr(0, count), '\n');
  rest_.remove_prefix(count);
}

}  // namespace fusejit::sim
