#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/backend.h"
#include "runtime/os/os.h"

// The CUDA side of the runtime, without a CUDA type. A build without the toolkit has absent.cpp
// behind this header.

namespace jit::runtime::cuda {

inline constexpr const char* kDriverLibrary = os::kIsWindows ? "nvcuda.dll" : "libcuda.so.1";

struct Gpu {
  std::string name;
  int architecture = 0;
  std::size_t memory = 0;
  /// Why it cannot be used, or empty.
  std::string problem;
};

struct Survey {
  /// Whether the machine seems to have a GPU, usable or not.
  bool has_gpu = false;
  /// Why there are no `gpus`, and what to do about it.
  std::string problem;
  int driver_version = 0;
  std::vector<Gpu> gpus;
};

/// Loads the driver and lists its devices, without starting any.
const Survey& survey();

/// A CUBIN runs on its own major version from its minor up; PTX on anything later too.
constexpr bool runs_on(int compiled, bool is_ptx, int device) {
  return compiled > 0 && compiled <= device && (is_ptx || compiled / 10 == device / 10);
}

/// Loads cuBLASLt. Fails with what to do if it is missing or too old.
std::string cublaslt_version();
/// Likewise.
std::string nccl_version();

std::shared_ptr<Backend> backend(int index);
std::vector<std::shared_ptr<Backend>> started_backends();
/// Drops the graphs of each, whose memory goes to its pool.
void release_graphs();

/// Sends this thread's work on a device to the caller's stream, until the result is destroyed.
std::shared_ptr<void> enter_stream(int index, void* stream);

}  // namespace jit::runtime::cuda
