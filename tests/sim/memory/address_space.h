// The addresses of device memory. They are reserved on the host with no access, so host code that
// touches one crashes, and is told why.
#pragma once

#include <cstdint>

namespace fusejit::sim {

constexpr uint64_t kAddressSpaceSize = uint64_t{256} << 30;

// Reserves the addresses on the first call.
uint64_t address_space_start();

inline bool is_device_address(uint64_t address) {
  return address - address_space_start() < kAddressSpaceSize;
}

}  // namespace fusejit::sim
