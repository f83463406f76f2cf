// Initialisation and devices.
#include <cstdio>

#include "sim/driver/driver.h"
#include "sim/memory/address_space.h"

namespace fusejit::sim {
namespace {

// Few, so that a grid sized by this stays cheap to interpret.
constexpr int kMultiprocessors = 4;

int device_attribute(const Device& device, CUdevice_attribute wanted) {
  const Extents& max_grid = driver().settings.max_grid;
  const std::pair<CUdevice_attribute, int> attributes[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device.capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device.capability % 10},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, max_grid[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, max_grid[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, max_grid[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, kMaxBlock[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, kMaxBlock[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, kMaxBlock[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kMaxThreadsPerBlock},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, kMaxRegistersPerBlock},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, kMaxSharedBytes},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, kMaxSharedBytes},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kMultiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, kMaxRegistersPerBlock},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 64 << 10},
      {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 64 << 10},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 4 << 20},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
      {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
      {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 0},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, CU_COMPUTEMODE_DEFAULT},
  };
  for (const auto& [attribute, value] : attributes) {
    if (attribute == wanted) return value;
  }
  refuse(CUDA_ERROR_INVALID_VALUE, "unknown device attribute {}", static_cast<int>(wanted));
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned flags) {
  return call(Needs::kNothing, [&] {
    Driver& state = driver();
    require(flags == 0, "the flags must be 0");
    if (state.forked) throw Error{CUDA_ERROR_NOT_INITIALIZED};
    if (state.initialized) return;
    state.settings = read_settings();
    if (state.settings.capabilities.empty()) throw Error{CUDA_ERROR_NO_DEVICE};
    address_space_start();
    for (const int capability : state.settings.capabilities) {
      const auto ordinal = static_cast<CUdevice>(state.devices.size());
      state.devices.push_back(
          {capability, state.contexts.add({.device = ordinal, .references = 0})});
    }
    state.initialized = true;
  });
}

CUresult cuDriverGetVersion(int* version) {
  return call(Needs::kNothing, [&] { output(version) = read_driver_version(); });
}

CUresult cuDeviceGetCount(int* count) {
  return call(Needs::kInit, [&] { output(count) = static_cast<int>(driver().devices.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call(Needs::kInit, [&] {
    find_device(ordinal);
    output(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return call(Needs::kInit, [&] {
    find_device(device);
    require(size > 0, "the size must be positive");
    std::snprintf(&output(name), size, "fusejit simulated GPU");
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return call(Needs::kInit,
              [&] { output(value) = device_attribute(find_device(device), attribute); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return call(Needs::kInit, [&] {
    find_device(device);
    output(bytes) = driver().settings.memory_bytes;
  });
}

}  // extern "C"

}  // namespace fusejit::sim
