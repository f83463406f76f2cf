#pragma once

#include <string>

// What the runtime must know of the instruction set.

namespace jit::runtime::cpu {

std::string processor_name();

/// Why this system and processor cannot run code for a CPU target, or empty if they can.
std::string objection_to(const std::string& target);

/// Makes this thread's streaming stores visible to others.
void finish_streaming_stores();

}  // namespace jit::runtime::cpu
