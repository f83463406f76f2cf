#pragma once

#include <cstdint>
#include <string>

// What the runtime must know of the instruction set.

namespace jit::runtime::cpu {

std::string processor_name();

/// Level 0 asks for nothing.
bool supports_x86_level(int level);

/// Makes this thread's streaming stores visible to others.
void finish_streaming_stores();

/// While it lives, this thread rounds to nearest and keeps denormals, whatever the program or some
/// library has set. Otherwise a result would depend on which thread computed it.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::uint32_t saved_;
};

}  // namespace jit::runtime::cpu
