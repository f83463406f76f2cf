#pragma once

#include <span>

#include "numerics/reference/array.h"

namespace jit::test {

/// The dtype in which `operands` meet. Throws Refused if there is none.
DType promoted(std::span<const Array> operands);

}  // namespace jit::test
