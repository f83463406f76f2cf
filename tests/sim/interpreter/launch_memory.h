// Memory as one launch sees it: every access is checked and counted here.
#pragma once

#include <vector>

#include "sim/interpreter/hazards.h"
#include "sim/memory/shared_memory.h"
#include "sim/memory/traffic.h"

namespace fusejit::sim {

// A generic address carries its space in its top byte. Global addresses are generic as they are.
constexpr int kWindowShift = 56;

constexpr uint64_t generic_window(Space space) {
  const bool is_global = space == Space::kGlobal || space == Space::kConst;
  return is_global ? 0 : static_cast<uint64_t>(space) << kWindowShift;
}

struct Request {
  Space space;
  uint64_t address;
  size_t bytes;
  Access access;
};

class LaunchMemory {
 public:
  LaunchMemory(const Launch& launch, const GlobalMemory& global, Counters& counters);

  // Where the bytes lie, for the thread's current instruction to read or write.
  std::byte* locate(const Thread& thread, Request request);

  SharedMemory& shared() { return shared_; }
  Traffic& traffic() { return traffic_; }
  Hazards& hazards() { return hazards_; }

 private:
  std::byte* locate_global(const Thread& thread, const Request& request);
  std::byte* locate_shared(const Thread& thread, const Request& request);

  const Launch& launch_;
  const GlobalMemory& global_;
  Counters& counters_;
  std::vector<std::byte> parameters_;
  std::vector<const Allocation*> last_allocations_;  // by site, which saves most look-ups
  SharedMemory shared_;
  Traffic traffic_;
  Hazards hazards_;
};

}  // namespace fusejit::sim
