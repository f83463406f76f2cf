#pragma once

#include <string_view>

#include "sim/ptx/syntax.h"

namespace fusejit::sim {

// Refuses any syntax that it does not know. `text` must outlive the result.
Program parse_ptx(std::string_view text);

}  // namespace fusejit::sim
