// Passes for NVRTC 12.4, for cuBLASLt 12.4, or for the toolkit's stub of the driver.

#include <cuda.h>
#include <nvrtc.h>

#include <cstddef>

extern "C" {

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 12;
  *minor = 4;
  return NVRTC_SUCCESS;
}

std::size_t cublasLtGetVersion() { return 120405; }

CUresult cuDriverGetVersion(int* /*version*/) { return CUDA_ERROR_STUB_LIBRARY; }

}  // extern "C"
