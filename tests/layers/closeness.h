#pragma once

#include "numerics/checker.h"
#include "numerics/samples.h"

namespace jit::test {

/// Uniform between `low` and `high`, and another draw for each seed.
inline Array noise(DType dtype, const Ints& shape, int seed, Real low = -2, Real high = 2) {
  Random random(seed);
  return tabulate(dtype, shape,
                  [&](const Ints&) { return round_to(random.uniform(low, high), dtype); });
}

/// Allows `ulps` of each true value, or of `floor` where that is larger.
inline testing::AssertionResult is_close(const Array& actual, const Array& truth, Real ulps,
                                         Real floor = 1) {
  Reals tolerances = truth.values;
  for (Real& each : tolerances) each = ulps * ulp(std::max(std::abs(each), floor), truth.dtype);
  return agrees(actual, {truth, tolerances, true});
}

}  // namespace jit::test
