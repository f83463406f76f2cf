#pragma once

#include <string_view>
#include <unordered_map>

#include "sim/interpreter/kernel.h"

namespace fusejit::sim {

// Where the module's global and constant variables were allocated.
using VariableAddresses = std::unordered_map<std::string_view, uint64_t>;

// Refuses an unknown instruction or name, whether or not it would ever run.
Kernel decode_kernel(const Program& program, const Routine& entry,
                     const VariableAddresses& addresses);

}  // namespace fusejit::sim
