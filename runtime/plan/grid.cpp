#include "runtime/plan/grid.h"

#include <algorithm>

namespace jit {

std::int64_t block_count(const Plan::Kernel& kernel, std::int64_t elements,
                         std::span<const std::uint64_t> sizes) {
  int granule = kernel.granule;
  if (const auto& [length, growth, most_size] = kernel.teams; !length.empty()) {
    double wanted = growth;
    for (const int position : length) wanted *= static_cast<double>(sizes[position]);
    for (int size = kernel.threads / granule; size < most_size && size < wanted; size *= 2)
      granule /= 2;
  }
  return std::max<std::int64_t>((elements - 1) / granule + 1, kernel.least_blocks);
}

}  // namespace jit
