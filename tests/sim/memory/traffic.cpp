#include "sim/memory/traffic.h"

#include <algorithm>

namespace fusejit::sim {
namespace {

constexpr uint64_t kSectorSize = 32;

void tally(uint32_t* counts, size_t bytes, int64_t& total, int64_t& highest) {
  uint32_t highest_here = 0;
  for (size_t i = 0; i < bytes; ++i) highest_here = std::max(highest_here, ++counts[i]);
  highest = std::max<int64_t>(highest, highest_here);
  total += bytes;
}

}  // namespace

void Traffic::record(uint32_t site_index, uint32_t lane, uint64_t address, size_t bytes,
                     Access access) {
  Site& site = sites_[site_index];
  if (site.bytes == 0) visited_.push_back(&site);
  site.bytes = bytes;
  site.addresses[lane].push_back(address);

  if (site.page == nullptr || site.page_number != address / kPageSize) {
    site.page_number = address / kPageSize;
    site.page = &pages_[site.page_number];
  }
  const size_t offset = address % kPageSize;
  if (access != Access::kWrite) {
    tally(&site.page->reads[offset], bytes, counters_.bytes_read, counters_.max_reads_of_a_byte);
  }
  if (access != Access::kRead) {
    tally(&site.page->writes[offset], bytes, counters_.bytes_written,
          counters_.max_writes_of_a_byte);
  }
  counters_.widest_access = std::max<int64_t>(counters_.widest_access, bytes);
  if (bytes == 16) ++counters_.wide_accesses;
}

void Traffic::finish_warp() {
  for (Site* site : visited_) {
    count_requests(*site);
    for (std::vector<uint64_t>& addresses : site->addresses) addresses.clear();
    site->bytes = 0;
  }
  visited_.clear();
}

void Traffic::count_requests(Site& site) {
  for (size_t visit = 0;; ++visit) {
    std::array<uint64_t, kWarpSize> request;
    size_t lanes = 0;
    for (const std::vector<uint64_t>& addresses : site.addresses) {
      if (visit < addresses.size()) request[lanes++] = addresses[visit];
    }
    if (lanes == 0) return;
    std::sort(request.begin(), request.begin() + lanes);
    // Aligned accesses of one size are either the same or disjoint, and stay within a sector.
    for (size_t i = 0; i < lanes; ++i) {
      if (i == 0 || request[i] != request[i - 1]) counters_.sector_bytes += site.bytes;
      if (i == 0 || request[i] / kSectorSize != request[i - 1] / kSectorSize) ++counters_.sectors;
    }
  }
}

}  // namespace fusejit::sim
