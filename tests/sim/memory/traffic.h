// Counts one launch's accesses to global memory. A site is a load or store in the kernel's code.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "sim/control.h"
#include "sim/memory/access.h"

namespace fusejit::sim {

class Traffic {
 public:
  Traffic(size_t sites, Counters& counters) : sites_(sites), counters_(counters) {}

  // The access must be aligned to its size.
  void record(uint32_t site, uint32_t lane, uint64_t address, size_t bytes, Access access);

  // Counts the sectors of what was recorded since the last call, all of it by one warp. Lanes run
  // one after another here; on hardware, their nth visits to a site would be one request.
  void finish_warp();

 private:
  static constexpr uint64_t kPageSize = 256;

  struct Page {
    std::array<uint32_t, kPageSize> reads;
    std::array<uint32_t, kPageSize> writes;
  };

  struct Site {
    std::array<std::vector<uint64_t>, kWarpSize> addresses;  // by lane, in order of visit
    size_t bytes = 0;                                        // of one access; 0 while unvisited
    uint64_t page_number = 0;
    Page* page = nullptr;  // the last one used, which saves most look-ups
  };

  void count_requests(Site& site);

  std::vector<Site> sites_;
  std::vector<Site*> visited_;
  std::unordered_map<uint64_t, Page> pages_;
  Counters& counters_;
};

}  // namespace fusejit::sim
