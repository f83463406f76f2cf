// What the environment says about the simulated machine.
#pragma once

#include <cstddef>
#include <vector>

#include "sim/ptx/syntax.h"

namespace fusejit::sim {

constexpr Extents kMaxBlock = {1024, 1024, 64};
constexpr int kMaxThreadsPerBlock = 1024;
constexpr int kMaxRegistersPerBlock = 65536;
constexpr int kMaxSharedBytes = 48 << 10;
constexpr int kMaxParameterBytes = 32764;

struct Settings {
  std::vector<int> capabilities;  // one for each device, such as 90
  size_t memory_bytes = 0;        // of each device
  Extents max_grid = {};
};

Settings read_settings();

// Apart from the rest, since a program may ask before cuInit.
int read_driver_version();

}  // namespace fusejit::sim
