#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Pools as plain loops.

namespace jit::test {

/// The elements that one result covers, by their row-major positions.
struct Cover {
  std::vector<std::int64_t> members{};
  /// What an average divides by.
  std::int64_t divisor = 0;
};
using Covers = std::vector<Cover>;

struct PoolAxis {
  std::int64_t length;
  std::int64_t size;
  std::int64_t stride = size;
  std::int64_t before = 0;
  std::int64_t after = before;
  std::int64_t dilation = 1;
};

Covers window_covers(const PoolAxis& axis, bool ceil_mode, bool count_include_pad);
Covers adaptive_covers(std::int64_t length, std::int64_t results);
/// Adds an axis of this length after those that `outer` is about.
Covers with_axis(const Covers& outer, const Covers& inner, std::int64_t length);

struct Pooled {
  std::vector<float> values;
  /// Of the sum of `weights * values`.
  std::vector<float> gradient;
};

Pooled pool_by_loops(const std::vector<float>& x, const Covers& covers, bool takes_maximum,
                     const std::vector<float>& weights);

}  // namespace jit::test
