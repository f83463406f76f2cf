#pragma once

#include "runtime/cuda/driver.h"

namespace jit::runtime::cuda {

/// A device's primary context, which the CUDA runtime and other libraries use too.
class Context {
 public:
  explicit Context(int index);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  CUcontext handle() const { return handle_; }
  int attribute(CUdevice_attribute attribute) const;

 private:
  CUdevice device_ = 0;
  CUcontext handle_ = nullptr;
};

/// Surrounds every use of a context. It makes the context current, lets this thread allocate and
/// wait even while the caller captures a stream, and leaves both as it found them. It does not
/// throw: if it fails, so does the first call under it, with the cause.
class Activation {
 public:
  explicit Activation(const Context& context);
  ~Activation();
  Activation(const Activation&) = delete;
  Activation& operator=(const Activation&) = delete;

 private:
  bool is_pushed_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace jit::runtime::cuda
