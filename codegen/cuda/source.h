#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace jit::codegen::cuda {

/// Appends indented lines of CUDA C++ to a string.
class Source {
 public:
  using Body = std::function<void()>;

  explicit Source(std::string& text) : text_(text) {}

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_.append(2 * depth_, ' ').append(fmt::format(format, std::forward<Args>(args)...)) += '\n';
  }

  void block(std::string_view header, const Body& body) {
    line("{}{}{{", header, header.empty() ? "" : " ");
    ++depth_;
    body();
    --depth_;
    line("}}");
  }

  /// An empty condition is true.
  void when(std::string_view condition, const Body& body) {
    condition.empty() ? body() : block(fmt::format("if ({})", condition), body);
  }

  /// A loop that stays one, since unrolling it would only slow the compiler.
  void loop(std::string_view control, const Body& body) {
    line("#pragma unroll 1");
    block(fmt::format("for ({})", control), body);
  }

  /// A loop that the compiler unrolls. With a count of 1 there is neither a loop nor a counter.
  void repeat(std::string_view counter, int count, const Body& body) {
    if (count == 1) return body();
    line("#pragma unroll");
    block(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", counter, count), body);
  }

 private:
  std::string& text_;
  std::size_t depth_ = 0;
};

/// `a && b`, where an empty condition is true.
inline std::string both(const std::string& a, const std::string& b) {
  return a.empty() || b.empty() ? a + b : a + " && " + b;
}

}  // namespace jit::codegen::cuda
