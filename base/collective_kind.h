#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/dtypes.h"

namespace jit {

/// What the ranks of a job make of one tensor of each.
enum class CollectiveKind : std::uint8_t {
  sum,
  maximum,      ///< what a NaN gives is unspecified
  minimum,      ///< likewise
  broadcast,    ///< all get the root's
  sum_to_root,  ///< the others get zeros
};

inline constexpr std::array<std::string_view, 5> kCollectiveNames{"sum", "maximum", "minimum",
                                                                  "broadcast", "sum_to_root"};

constexpr std::string_view name_of(CollectiveKind kind) {
  return kCollectiveNames[static_cast<int>(kind)];
}

inline std::optional<CollectiveKind> collective_named(std::string_view name) {
  const auto* found = std::ranges::find(kCollectiveNames, name);
  if (found == kCollectiveNames.end()) return std::nullopt;
  return static_cast<CollectiveKind>(found - kCollectiveNames.begin());
}

/// Whether both MPI and NCCL can do it.
inline bool can_carry(CollectiveKind kind, DType dtype) {
  return kind == CollectiveKind::broadcast || itemsize(dtype) >= 4;
}

}  // namespace jit
