#include "runtime/cuda/context.h"

namespace jit::runtime::cuda {

Context::Context(int index) {
  check(driver().cuDeviceGet(&device_, index), "find the GPU");
  check(driver().cuDevicePrimaryCtxRetain(&handle_, device_), "start the GPU");
}

Context::~Context() { driver().cuDevicePrimaryCtxRelease(device_); }

int Context::attribute(CUdevice_attribute attribute) const {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, attribute, device_), "query the GPU");
  return value;
}

Activation::Activation(const Context& context)
    : is_pushed_(driver().cuCtxPushCurrent(context.handle()) == CUDA_SUCCESS) {}

Activation::~Activation() {
  CUcontext popped = nullptr;
  if (is_pushed_) driver().cuCtxPopCurrent(&popped);
}

}  // namespace jit::runtime::cuda
