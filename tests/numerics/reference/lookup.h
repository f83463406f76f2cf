#pragma once

#include "numerics/reference/array.h"

// Indexing by arrays of integers. An index that is out of range is Refused.

namespace jit::test {

Array taken(const Array& x, const Array& indices, int axis);
Array taken_along(const Array& x, const Array& indices, int axis);
/// Of equal indices the last wins, unless it `adds`. `updates` has the dtype of `x`.
Expected scattered(const Array& x, const Array& indices, const Array& updates, int axis, bool adds);
Array one_hot_of(const Array& indices, std::int64_t classes, DType dtype);

}  // namespace jit::test
