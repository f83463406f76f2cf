#pragma once

#include <functional>
#include <vector>

#include "runtime/cuda/code.h"
#include "runtime/cuda/communicator.h"
#include "runtime/cuda/matmuls.h"

namespace jit::runtime::cuda {

/// A step's launches, with an algorithm for each matmul that serves every pass of its loops.
class Launches {
 public:
  /// Must call `enqueue`, which puts the launch on the stream.
  using Around = std::function<void(const Binding::Launch& launch, Addresses buffers,
                                    const std::function<void()>& enqueue)>;

  /// It may wait for the device.
  Launches(const Step& step, Matmuls& matmuls);

  std::size_t workspace_bytes() const { return workspace_bytes_; }
  /// Whether it ends with a kernel of ours.
  bool has_kernel(const Binding::Launch& launch) const;

  /// `buffers` must be aligned as the step's are. The context must be active. It neither allocates
  /// nor waits, so the stream may be under capture. Collectives need the `communicator`.
  void enqueue(Addresses buffers, void* workspace, CUstream stream, const Around& around = nullptr,
               Communicator* communicator = nullptr) const;

 private:
  const Matmuls::Prepared& matmul_of(const Binding::Launch& launch) const {
    return prepared_[&launch - step_.binding.launches.data()];
  }
  void enqueue_one(const Binding::Launch& launch, Addresses buffers, void* workspace,
                   CUstream stream) const;

  const Step& step_;
  Matmuls& matmuls_;
  /// For each launch, unless there is no matmul.
  std::vector<Matmuls::Prepared> prepared_;
  std::size_t workspace_bytes_ = 0;
};

/// Neither range is empty, and they do not overlap.
void copy_on_device(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream);

}  // namespace jit::runtime::cuda
