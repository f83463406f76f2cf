#pragma once

#include <stdexcept>

#include <jit/export.h>

namespace jit {

/// A place in the user's program. As a defaulted last parameter, it becomes the caller's line.
struct SourceLine {
  // Built-ins, because older clangs cannot use libstdc++'s std::source_location.
  constexpr explicit SourceLine(const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : file(file), line(line) {}

  const char* file;
  int line;
};

/// A mistake in the input, or something the machine lacks. The library stays usable after it.
/// A bug in fusejit itself throws std::logic_error instead.
class JIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace jit
