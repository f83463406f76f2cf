#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>
#include <jit/error.h>

namespace jit {

/// A user's error that does not yet say where it was made. `located` adds that.
class Failure : public Error {
 public:
  using Error::Error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(fmt::format(format, std::forward<Args>(args)...));
}

/// For what no input should be able to cause.
template <class... Args>
[[noreturn]] void bug(fmt::format_string<Args...> format, Args&&... args) {
  throw std::logic_error("a bug in fusejit: " + fmt::format(format, std::forward<Args>(args)...));
}

inline std::string to_string(SourceLine where) {
  return where.file != nullptr ? fmt::format("{}:{}", where.file, where.line) : "";
}

/// The user's line while an op runs other ops, whose own lines and names are not the user's.
inline constinit thread_local const SourceLine* enclosing_op = nullptr;

inline SourceLine users_line(SourceLine where) {
  return enclosing_op != nullptr ? *enclosing_op : where;
}

/// Runs `action`, and has its failures name the op and the user's line.
template <class Action>
decltype(auto) located(std::string_view op, SourceLine where, const Action& action) {
  const auto error = [&](const char* cause) {
    const std::string place = where.file != nullptr ? " (at " + to_string(where) + ")" : "";
    return Error(fmt::format("{}: {}{}", op, cause, place));
  };
  try {
    return action();
  } catch (const Failure& failure) {
    if (enclosing_op != nullptr) throw;
    throw error(failure.what());
  }
}

}  // namespace jit
