#pragma once

#include <string_view>

#include "numerics/reference/array.h"

namespace jit::test {

/// What docs/numerics.md says the elementwise op `name` gives, with promotion and broadcasting.
Expected elementwise(std::string_view name, const Arrays& operands);

/// True for the functions that are held to 4 ulp; all others are exact.
bool is_approximate(std::string_view name);

}  // namespace jit::test
