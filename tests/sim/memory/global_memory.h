// Every allocation of every device, with a record of which bytes were ever written.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <string>

#include "sim/memory/zeroed_pages.h"

namespace fusejit::sim {

struct Allocation {
  enum class Kind { kDevice, kPinnedHost, kModuleVariable };

  bool holds(uint64_t address, size_t bytes) const {
    return address - base < size && bytes <= size - (address - base);
  }
  std::byte* data_at(uint64_t address) const { return data.get() + (address - base); }
  std::byte* written_at(uint64_t address) const { return written.get() + (address - base); }

  void mark_written(uint64_t address, size_t bytes) const {
    std::memset(written_at(address), 1, bytes);
  }
  bool is_written(uint64_t address, size_t bytes) const {
    return std::memchr(written_at(address), 0, bytes) == nullptr;
  }

  Kind kind;
  CUcontext context;
  uint64_t base;
  size_t size;
  ZeroedPages data;
  ZeroedPages written;  // a flag for each byte
};

class GlobalMemory {
 public:
  Allocation& allocate(Allocation::Kind kind, CUcontext context, size_t size);
  void free(uint64_t base);

  // Null unless the whole range lies in one live allocation.
  const Allocation* find(uint64_t address, size_t bytes = 1) const;

  // Why find() gave null.
  std::string explain(uint64_t address) const;

  const std::map<uint64_t, Allocation>& allocations() const { return allocations_; }

 private:
  uint64_t choose_address(size_t size);

  std::map<uint64_t, Allocation> allocations_;
  std::map<uint64_t, size_t> freed_;  // sizes by base
  uint64_t next_offset_ = 0;
};

}  // namespace fusejit::sim
