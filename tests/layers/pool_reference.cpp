#include "layers/pool_reference.h"

#include <algorithm>
#include <cmath>

namespace jit::test {

Covers window_covers(const PoolAxis& axis, bool ceil_mode, bool count_include_pad) {
  const auto [length, size, stride, before, after, dilation] = axis;
  const std::int64_t reach = (size - 1) * dilation + 1;
  const auto is_taken = [&](std::int64_t start) {
    if (!ceil_mode) return start + reach <= length + after;
    return start < length && start + reach < length + after + stride;
  };
  Covers covers;
  for (std::int64_t start = -before; is_taken(start); start += stride) {
    Cover& cover = covers.emplace_back();
    for (std::int64_t at = start; at < start + reach; at += dilation) {
      const bool is_inside = at >= 0 && at < length;
      if (is_inside) cover.members.push_back(at);
      if (count_include_pad ? at < length + after : is_inside) ++cover.divisor;
    }
  }
  return covers;
}

Covers adaptive_covers(std::int64_t length, std::int64_t results) {
  Covers covers(results);
  for (std::int64_t i = 0; i < results; ++i) {
    for (std::int64_t at = i * length / results; at * results < (i + 1) * length; ++at)
      covers[i].members.push_back(at);
    covers[i].divisor = std::ssize(covers[i].members);
  }
  return covers;
}

Covers with_axis(const Covers& outer, const Covers& inner, std::int64_t length) {
  Covers covers;
  for (const Cover& rows : outer) {
    for (const Cover& columns : inner) {
      Cover& cover = covers.emplace_back(Cover{.divisor = rows.divisor * columns.divisor});
      for (const std::int64_t row : rows.members) {
        for (const std::int64_t column : columns.members)
          cover.members.push_back(row * length + column);
      }
    }
  }
  return covers;
}

Pooled pool_by_loops(const std::vector<float>& x, const Covers& covers, bool takes_maximum,
                     const std::vector<float>& weights) {
  Pooled pooled{std::vector<float>(covers.size()), std::vector<float>(x.size())};
  for (std::size_t i = 0; i < covers.size(); ++i) {
    auto [members, divisor] = covers[i];
    float total = 0;
    float most = -INFINITY;
    for (const std::int64_t at : members) {
      total += x[at];
      most = std::max(most, x[at]);
    }
    pooled.values[i] = takes_maximum ? most : total / static_cast<float>(divisor);
    if (takes_maximum) {
      std::erase_if(members, [&](std::int64_t at) { return x[at] != most; });
      divisor = std::ssize(members);
    }
    for (const std::int64_t at : members)
      pooled.gradient[at] += weights[i] / static_cast<float>(divisor);
  }
  return pooled;
}

}  // namespace jit::test
