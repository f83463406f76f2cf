#pragma once

#include <string>

// What the runtime must know of the instruction set.

namespace jit::runtime::cpu {

std::string processor_name();

/// Level 0 asks for nothing.
bool supports_x86_level(int level);

/// Makes this thread's streaming stores visible to others.
void finish_streaming_stores();

}  // namespace jit::runtime::cpu
