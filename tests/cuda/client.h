// Plays a program that embeds fusejit and has CUDA memory, streams and graphs of its own.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <functional>
#include <vector>

#include "support/support.h"

#define EXPECT_OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

namespace jit::test {

// Each function with the version of its signature that is current in CUDA 12.0.
#define CLIENT_FUNCTIONS(X)             \
  X(cuCtxCreate, 11040)                 \
  X(cuCtxDestroy, 4000)                 \
  X(cuCtxGetCurrent, 4000)              \
  X(cuCtxPopCurrent, 4000)              \
  X(cuCtxPushCurrent, 4000)             \
  X(cuCtxSynchronize, 2000)             \
  X(cuDeviceGet, 2000)                  \
  X(cuDevicePrimaryCtxRelease, 11000)   \
  X(cuDevicePrimaryCtxRetain, 7000)     \
  X(cuGraphDestroy, 10000)              \
  X(cuGraphExecDestroy, 10000)          \
  X(cuGraphInstantiateWithFlags, 11040) \
  X(cuGraphLaunch, 10000)               \
  X(cuInit, 2000)                       \
  X(cuMemAlloc, 3020)                   \
  X(cuMemFree, 3020)                    \
  X(cuMemcpyDtoDAsync, 3020)            \
  X(cuMemcpyDtoHAsync, 3020)            \
  X(cuMemcpyHtoDAsync, 3020)            \
  X(cuStreamBeginCapture, 10010)        \
  X(cuStreamCreate, 2000)               \
  X(cuStreamDestroy, 4000)              \
  X(cuStreamEndCapture, 10000)          \
  X(cuStreamSynchronize, 2000)          \
  X(cuThreadExchangeStreamCaptureMode, 10010)

struct DriverApi {
#define CLIENT_MEMBER(name, version) PFN_##name##_v##version name = nullptr;
  CLIENT_FUNCTIONS(CLIENT_MEMBER)
#undef CLIENT_MEMBER
};

/// Loads and starts the driver. Throws if there is none.
const DriverApi& cu();

/// The base of what owns a handle.
class Pinned {
 public:
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

/// Makes a device's primary context current.
class PrimaryContext : Pinned {
 public:
  explicit PrimaryContext(int index = 0);
  ~PrimaryContext();

 private:
  CUdevice device_ = 0;
};

/// Creates a context on device 0 that is not the primary one, and makes it current.
class PrivateContext : Pinned {
 public:
  PrivateContext();
  ~PrivateContext();

  CUcontext handle() const { return handle_; }

 private:
  CUcontext handle_ = nullptr;
};

using Floats = std::vector<float>;

class Stream : Pinned {
 public:
  explicit Stream(unsigned flags = CU_STREAM_NON_BLOCKING);
  ~Stream();

  CUstream handle() const { return handle_; }

  /// Stands in for a kernel of the caller's: it does not wait.
  void copy(void* to, const void* from, std::size_t count) const;
  /// These two wait for this stream, and for nothing else.
  void write(void* to, const Floats& values) const;
  Floats read(const void* from, std::size_t count) const;

 private:
  CUstream handle_ = nullptr;
};

/// Device memory in the current context.
class Memory : Pinned {
 public:
  explicit Memory(const Floats& values);
  ~Memory();

  float* data() const { return data_; }
  /// All of it, as a tensor on cuda:0.
  Tensor borrow() const;
  /// Without waiting for any work.
  Floats peek() const;

 private:
  float* data_;
  std::size_t count_;
};

/// What `work` puts on a stream within a StreamScope, captured in the strictest mode.
class Graph : Pinned {
 public:
  Graph(const Stream& stream, const std::function<void()>& work);
  ~Graph();

  void launch(const Stream& stream) const;

 private:
  CUgraphExec handle_ = nullptr;
};

/// Memory for a deleter to free.
float* allocate_floats(const Floats& values);
void free_floats(void* data);

/// A fixture in which device 0's primary context is current, as under the CUDA runtime.
class Embedded : public testing::Test {
  PrimaryContext context_;
};

}  // namespace jit::test
