#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "numerics/reference/array.h"

namespace jit::test {

/// One entry of NumPy's basic indexing.
struct Subscript {
  enum class Form { position, slice, new_axis };

  Form form = Form::slice;
  /// Also the position.
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

/// Axes beyond the subscripts stay whole.
Array subscripted(const Array& x, std::vector<Subscript> subscripts);

}  // namespace jit::test
