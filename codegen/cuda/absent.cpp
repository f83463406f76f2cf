// Stands in for nvrtc.cpp in a build without the CUDA toolkit.

#include "base/device.h"
#include "base/errors.h"
#include "codegen/cuda/nvrtc.h"

namespace jit::codegen::cuda {

std::string nvrtc_version() { fail("{}", kCpuOnlyBuild); }

NvrtcOutput run_nvrtc(const std::string& /*source*/, int /*architecture*/) {
  fail("{}", kCpuOnlyBuild);
}

}  // namespace jit::codegen::cuda
