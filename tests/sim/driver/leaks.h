#pragma once

#include <cuda.h>

namespace fusejit::sim {

// Frees what a context still owns, and reports it: a real driver would hide such a leak.
void reclaim(CUcontext context);

}  // namespace fusejit::sim
