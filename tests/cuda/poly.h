// The function that most of these tests run.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include <jit/jit.h>

namespace jit::test {

inline auto poly(const Options& options = {}) {
  return trace([](Tensor x) { return x + x * x + x * x * x; }, options);
}

inline std::vector<float> poly_of(std::vector<float> values) {
  std::ranges::transform(values, values.begin(), [](float x) { return x + x * x + x * x * x; });
  return values;
}

/// `first`, `first + 1`, ...
inline std::vector<float> ramp(std::size_t count, float first = 0) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace jit::test
