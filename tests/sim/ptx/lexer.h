// Splits PTX into words ("ld.global.f32", "%tid.x", ".reg", "0f3F800000"), strings and punctuation.
#pragma once

#include <string_view>

namespace fusejit::sim {

class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { advance(); }

  bool at_end() const { return token_.empty(); }
  std::string_view peek() const { return token_; }
  int line() const { return line_; }

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_line();

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  void advance();
  void skip_blanks();
  void skip(size_t count);

  std::string_view rest_;
  std::string_view token_;
  int line_ = 1;
};

}  // namespace fusejit::sim
