// Contexts, and each host thread's stack of them.
#include "sim/driver/leaks.h"
#include "sim/driver/ordering.h"
#include "sim/driver/other_versions.h"

namespace fusejit::sim {
namespace {

CUcontext top_of_stack() {
  const HostThread& thread = host_thread();
  return thread.depth == 0 ? nullptr : thread.context_stack[thread.depth - 1];
}

void push(CUcontext context) {
  HostThread& thread = host_thread();
  require(thread.depth < thread.context_stack.size(), "contexts are pushed and never popped");
  thread.context_stack[thread.depth++] = context;
}

void end(CUcontext context) {
  check_not_capturing(context);
  wait_for_context(context);
  reclaim(context);
}

CUresult create(CUcontext* context, bool has_options, CUdevice device) {
  const auto body = [&] {
    require(!has_options, "options for a context are not simulated");
    find_device(device);
    CUcontext& result = output(context);
    result = driver().contexts.add({.device = device, .references = 1});
    push(result);
  };
  return call(Needs::kHealth, body, "cuCtxCreate");
}

}  // namespace

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call(Needs::kInit, [&] {
    output(context) = find_device(device).primary_context;
    ++driver().contexts.at(*context).references;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return call(Needs::kInit, [&] {
    CUcontext handle = find_device(device).primary_context;
    int& references = driver().contexts.at(handle).references;
    if (references == 0) refuse(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
    if (references == 1) end(handle);
    --references;
  });
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  return create(context, false, device);
}

CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* /*affinities*/, int affinity_count,
                        unsigned /*flags*/, CUdevice device) {
  return create(context, affinity_count != 0, device);
}

CUresult cuCtxCreate_v4(CUcontext* context, CUctxCreateParams* options, unsigned /*flags*/,
                        CUdevice device) {
  const bool has_options =
      options != nullptr && (options->numExecAffinityParams != 0 || options->cigParams != nullptr);
  return create(context, has_options, device);
}

CUresult cuCtxDestroy(CUcontext context) {
  return call(Needs::kInit, [&] {
    if (device_of(context).primary_context == context) {
      refuse(CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
    }
    end(context);
    driver().contexts.remove(context);
    if (top_of_stack() == context) --host_thread().depth;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return call(Needs::kInit, [&] {
    find_context(context);
    push(context);
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return call(Needs::kInit, [&] {
    if (top_of_stack() == nullptr)
      refuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
    if (context != nullptr) *context = top_of_stack();
    --host_thread().depth;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return call(Needs::kInit, [&] { output(context) = top_of_stack(); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return call(Needs::kInit, [&] {
    if (context != nullptr) find_context(context);
    if (top_of_stack() != nullptr) --host_thread().depth;
    if (context != nullptr) push(context);
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return call(Needs::kInit, [&] { output(device) = find_context(current_context()).device; });
}

CUresult cuCtxSynchronize() {
  return call(Needs::kHealth, [] {
    check_not_capturing(current_context());
    check_safe_during_capture();
    wait_for_context(current_context());
  });
}

}  // extern "C"

}  // namespace fusejit::sim
