#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jit::detail {

/// "33.6 MB"
std::string amount_text(std::int64_t count, std::string_view unit);

}  // namespace jit::detail
