#pragma once

#include <string>

namespace jit::codegen::cuda {

/// Loads NVRTC. Fails with what to do if it is missing or too old.
std::string nvrtc_version();

struct NvrtcOutput {
  /// A CUBIN, or PTX if the GPU is newer than any that this NVRTC knows.
  std::string code;
  bool is_ptx = false;
  std::string ptx;
  /// With each kernel's registers and spills.
  std::string log;
};

NvrtcOutput run_nvrtc(const std::string& source, int architecture);

}  // namespace jit::codegen::cuda
