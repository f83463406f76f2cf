#pragma once

#include <cstdint>

namespace fusejit::sim {

constexpr uint32_t kWarpSize = 32;

enum class Access : uint8_t { kRead, kWrite, kAtomic };

}  // namespace fusejit::sim
