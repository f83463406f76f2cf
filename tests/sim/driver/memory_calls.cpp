// Allocation, and questions about pointers.
#include "sim/driver/ordering.h"

namespace fusejit::sim {
namespace {

using Kind = Allocation::Kind;

CUcontext prepare_allocation(size_t bytes) {
  CUcontext context = current_context();
  check_safe_during_capture();
  require(bytes != 0, "the size must not be 0");
  return context;
}

// As on hardware, freeing first waits for the context's work.
void release(uint64_t base, Kind kind) {
  current_context();
  check_safe_during_capture();
  if (base == 0) return;
  const Allocation* allocation = driver().memory.find(base);
  if (allocation == nullptr)
    refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} is {}", base, driver().memory.explain(base));
  require(allocation->base == base, "the pointer must be the start of an allocation");
  require(allocation->kind == kind, "the memory was allocated by another kind of call");
  wait_for_context(allocation->context);
  if (kind == Kind::kDevice) device_of(allocation->context).used_bytes -= allocation->size;
  driver().memory.free(base);
}

template <class T>
void answer(void* data, T value) {
  output(static_cast<T*>(data)) = value;
}

}  // namespace

extern "C" {

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  return call(Needs::kHealth, [&] {
    CUdeviceptr& result = output(pointer);
    CUcontext context = prepare_allocation(bytes);
    size_t& used_bytes = device_of(context).used_bytes;
    if (driver().planned_failures[kFusejitSimAllocation].strikes() ||
        bytes > driver().settings.memory_bytes - used_bytes) {
      throw Error{CUDA_ERROR_OUT_OF_MEMORY};
    }
    result = driver().memory.allocate(Kind::kDevice, context, bytes).base;
    used_bytes += bytes;
    ++driver().counters.allocations;
  });
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  return call(Needs::kHealth, [&] {
    void*& result = output(pointer);
    result =
        driver().memory.allocate(Kind::kPinnedHost, prepare_allocation(bytes), bytes).data.get();
  });
}

CUresult cuMemFree(CUdeviceptr pointer) {
  return call(Needs::kCleanUp, [&] { release(pointer, Kind::kDevice); });
}

CUresult cuMemFreeHost(void* pointer) {
  return call(Needs::kCleanUp,
              [&] { release(reinterpret_cast<uint64_t>(pointer), Kind::kPinnedHost); });
}

CUresult cuMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return call(Needs::kHealth, [&] {
    output(free_bytes) = driver().settings.memory_bytes - device_of(current_context()).used_bytes;
    output(total_bytes) = driver().settings.memory_bytes;
  });
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr pointer) {
  return call(Needs::kInit, [&] {
    const Allocation* allocation = driver().memory.find(pointer);
    if (allocation == nullptr) throw Error{CUDA_ERROR_INVALID_VALUE};
    const bool on_host = allocation->kind == Kind::kPinnedHost;
    switch (attribute) {
      case CU_POINTER_ATTRIBUTE_CONTEXT: return answer(data, allocation->context);
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return answer(data, find_context(allocation->context).device);
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return answer<unsigned>(data, on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return answer<CUdeviceptr>(data, allocation->base);
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return answer(data, allocation->size);
      default:
        refuse(CUDA_ERROR_INVALID_VALUE, "unknown pointer attribute {}",
               static_cast<int>(attribute));
    }
  });
}

}  // extern "C"

}  // namespace fusejit::sim
