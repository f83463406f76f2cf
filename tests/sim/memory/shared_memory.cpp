#include "sim/memory/shared_memory.h"

#include <algorithm>

namespace fusejit::sim {

SharedMemory::SharedMemory(size_t size, uint32_t threads)
    : data_(size), histories_(size), visible_(size == 0 ? 0 : threads) {}

void SharedMemory::start_block() { block_start_ = last_barrier_ = ++now_; }

void SharedMemory::synchronize_block() { last_barrier_ = ++now_; }

void SharedMemory::synchronize_warp(uint32_t warp, uint32_t lanes) {
  if (data_.empty()) return;
  ++now_;
  const auto for_each_lane = [&](auto visit) {
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      if ((lanes >> lane & 1) != 0) visit(lane, visible_[warp * kWarpSize + lane]);
    }
  };
  std::array<Time, kWarpSize> pooled = {};
  for_each_lane([&](uint32_t lane, const auto& visible) {
    std::ranges::transform(pooled, visible, pooled.begin(), std::ranges::max);
    pooled[lane] = now_;
  });
  for_each_lane([&](uint32_t, auto& visible) { visible = pooled; });
}

SharedMemory::Findings SharedMemory::record(uint32_t thread, size_t offset, size_t bytes,
                                            Access access) {
  const Touch touch = {now_, thread, access == Access::kAtomic};
  Findings findings;
  const auto check = [&](const Touch& earlier) {
    if (!(earlier.atomic && touch.atomic) && !happened_before(earlier, thread)) {
      findings.rival = earlier.thread;
    }
  };
  for (size_t at = offset; at < offset + bytes; ++at) {
    History& history = histories_[at];
    if (access != Access::kWrite && history.write.time < block_start_)
      findings.never_written = true;
    check(history.write);
    if (access == Access::kRead) {
      remember_read(history, touch);
    } else {
      std::ranges::for_each(history.reads, check);
      history.write = touch;
    }
  }
  return findings;
}

bool SharedMemory::happened_before(const Touch& touch, uint32_t thread) const {
  if (touch.time < last_barrier_ || touch.thread == thread) return true;
  return touch.thread / kWarpSize == thread / kWarpSize &&
         touch.time < visible_[thread][touch.thread % kWarpSize];
}

// Keeps readers of two different warps when there are any, as only a barrier orders those.
void SharedMemory::remember_read(History& history, const Touch& read) const {
  auto& [first, second] = history.reads;
  if (happened_before(first, read.thread)) {
    first = read;
  } else if (happened_before(second, read.thread) ||
             first.thread / kWarpSize == second.thread / kWarpSize) {
    second = read;
  }
}

}  // namespace fusejit::sim
