#pragma once

#include <string>
#include <vector>

#include "numerics/reference/array.h"

namespace jit::test {

/// Einstein's sum, with a letter for each axis of each operand and of the result. An axis of size 1
/// broadcasts.
Expected contracted(const Arrays& operands, const std::vector<std::string>& letters,
                    const std::string& result);

/// NumPy's `matmul`.
Expected multiplied(const Array& a, const Array& b);

}  // namespace jit::test
