#pragma once

#include <memory>
#include <vector>

#include "runtime/cuda/driver.h"

namespace jit::runtime::cuda {

/// Keeps `owners` alive as long as the caller's `graph` and its instances. A captured kernel runs
/// long after the call that launched it, and its code and memory must still be there.
void hold_for_graph(CUgraph graph, std::vector<std::shared_ptr<const void>> owners);

/// Drops what destroyed graphs held. The driver announces that on a thread that may not call CUDA,
/// so it has to be done later, here.
void release_graph_holds();

}  // namespace jit::runtime::cuda
