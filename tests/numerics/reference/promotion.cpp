#include "numerics/reference/promotion.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace jit::test {
namespace {

/// Of the same kind.
bool holds(DType wide, DType narrow) {
  return lowest(wide) <= lowest(narrow) && highest(wide) >= highest(narrow) &&
         (!is_float(wide) || precision_of(wide) >= precision_of(narrow));
}

/// Only the operands with the greatest say decide the dtype.
std::pair<Kind, int> say_of(const Array& x) {
  return {kind_of(x.dtype), x.weak ? 0 : x.rank() == 0 ? 1 : 2};
}

}  // namespace

DType promoted(std::span<const Array> operands) {
  const Array& leader = *std::ranges::max_element(operands, {}, say_of);
  if (leader.weak) {
    const bool alone = std::ranges::all_of(operands, &Array::weak);
    return leader.dtype == float64 && !alone ? float32 : leader.dtype;
  }

  std::optional<DType> narrowest;
  for (const DType dtype : kDTypes) {
    const auto fits = [&](const Array& x) {
      return say_of(x) < say_of(leader) || holds(dtype, x.dtype);
    };
    if (kind_of(dtype) != kind_of(leader.dtype) || !std::ranges::all_of(operands, fits)) continue;
    if (!narrowest || width_of(dtype) < width_of(*narrowest)) narrowest = dtype;
  }
  if (!narrowest) throw Refused("no dtype holds all operands");
  return *narrowest;
}

}  // namespace jit::test
