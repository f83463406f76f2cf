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

/// While it lives, this thread may allocate, free and wait even if the caller captures a stream.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Surrounds every use of a context. It makes the context current and the capture mode relaxed, and
/// leaves both as it found them. It does not throw: if it fails, so does the first call under it,
/// with the cause.
class Activation {
 public:
  explicit Activation(const Context& context);
  ~Activation();
  Activation(const Activation&) = delete;
  Activation& operator=(const Activation&) = delete;

 private:
  bool is_pushed_;
  RelaxedCapture relaxed_;
};

}  // namespace jit::runtime::cuda
