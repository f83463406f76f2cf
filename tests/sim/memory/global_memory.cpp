#include "sim/memory/global_memory.h"

#include "sim/fault.h"
#include "sim/memory/address_space.h"

namespace fusejit::sim {
namespace {

// Unused addresses around each allocation, so that an overrun does not land in a neighbour.
constexpr uint64_t kGap = 256 << 10;

// All that cuMemAlloc promises, so all that an allocation gets.
constexpr uint64_t kAlignment = 256;

constexpr uint64_t round_up(uint64_t value, uint64_t step) {
  return (value + step - 1) / step * step;
}

// The entry with the highest key that is at most `address`, or null.
template <class Map>
const Map::value_type* at_or_below(const Map& map, uint64_t address) {
  const auto above = map.upper_bound(address);
  return above == map.begin() ? nullptr : &*std::prev(above);
}

}  // namespace

Allocation& GlobalMemory::allocate(Allocation::Kind kind, CUcontext context, size_t size) {
  if (size > kAddressSpaceSize / 2) throw Error{CUDA_ERROR_OUT_OF_MEMORY};
  ZeroedPages data = map_zeroed_pages(size);
  const bool on_host = kind == Allocation::Kind::kPinnedHost;
  const uint64_t base = on_host ? reinterpret_cast<uint64_t>(data.get()) : choose_address(size);
  Allocation allocation = {kind, context, base, size, std::move(data), map_zeroed_pages(size)};
  // The host writes pinned memory unseen, and a module's variables start as zeros.
  if (kind != Allocation::Kind::kDevice) allocation.mark_written(base, size);
  return allocations_.emplace(base, std::move(allocation)).first->second;
}

void GlobalMemory::free(uint64_t base) {
  freed_[base] = allocations_.at(base).size;
  allocations_.erase(base);
}

const Allocation* GlobalMemory::find(uint64_t address, size_t bytes) const {
  const auto* entry = at_or_below(allocations_, address);
  return entry != nullptr && entry->second.holds(address, bytes) ? &entry->second : nullptr;
}

std::string GlobalMemory::explain(uint64_t address) const {
  if (const auto* freed = at_or_below(freed_, address);
      freed != nullptr && address - freed->first < freed->second) {
    return fmt::format("freed memory, once an allocation of {} bytes", freed->second);
  }
  if (!is_device_address(address)) return "not device memory";
  const auto* nearest = at_or_below(allocations_, address + kGap / 2);
  if (nearest == nullptr) return "out of bounds of every allocation";
  return fmt::format("out of bounds, at offset {} of an allocation of {} bytes",
                     static_cast<int64_t>(address - nearest->first), nearest->second.size);
}

// Addresses only go up until the space runs out, so a stale pointer stays invalid for long.
uint64_t GlobalMemory::choose_address(size_t size) {
  for (bool wrapped = false;;) {
    const uint64_t offset = round_up(next_offset_ + kGap, 2 * kAlignment) + kAlignment;
    if (offset + size + kGap > kAddressSpaceSize) {
      if (std::exchange(wrapped, true)) throw Error{CUDA_ERROR_OUT_OF_MEMORY};
      next_offset_ = 0;
      freed_.clear();
      continue;
    }
    const uint64_t base = address_space_start() + offset;
    const auto* last = at_or_below(allocations_, base + size + kGap - 1);
    const uint64_t taken_until = last == nullptr ? 0 : last->first + last->second.size;
    if (taken_until + kGap <= base) {
      next_offset_ = offset + size;
      return base;
    }
    next_offset_ = taken_until - address_space_start();
  }
}

}  // namespace fusejit::sim
