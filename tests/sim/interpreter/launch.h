#pragma once

#include <string_view>
#include <vector>

#include "sim/control.h"
#include "sim/interpreter/kernel.h"
#include "sim/memory/global_memory.h"

namespace fusejit::sim {

struct Launch {
  const Kernel* kernel;
  std::string_view ptx;  // to quote in faults
  CUcontext context;
  Extents grid;
  Extents block;
  size_t dynamic_shared_bytes;
  std::vector<std::byte> parameters;
};

// Runs every thread to its end. Throws an Error where hardware would abort the kernel.
void run(const Launch& launch, const GlobalMemory& memory, Counters& counters);

}  // namespace fusejit::sim
