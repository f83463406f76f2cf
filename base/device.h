#pragma once

#include <jit/device.h>

#include "base/dtypes.h"

namespace jit {

inline constexpr int kOldestCudaArchitecture = 75;

inline constexpr std::string_view kCpuOnlyBuild =
    "this build of fusejit is for the CPU only; build it again with the CUDA 13 toolkit at "
    "CUDA_HOME";

/// 90 for "sm_90".
int cuda_architecture(const Target& target);

/// 1 to 4 for the x86-64 levels, of either system; 0 for any other target.
int x86_level(std::string_view target);

inline bool is_for_windows(std::string_view target) { return target.starts_with("windows-"); }
inline bool is_for_aarch64(std::string_view target) { return target == "aarch64"; }

/// The target of that level for Linux.
Target x86_target(int level);

}  // namespace jit

JIT_FORMAT_WITH_TO_STRING(jit::Device);
