// A block's shared memory. It remembers who touched each byte and when, so it finds a race
// whichever order the threads happen to run in.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "sim/memory/access.h"

namespace fusejit::sim {

class SharedMemory {
 public:
  struct Findings {
    bool never_written = false;
    std::optional<uint32_t> rival;  // a thread whose access races with this one
  };

  SharedMemory(size_t size, uint32_t threads);

  size_t size() const { return data_.size(); }
  std::byte* data() { return data_.data(); }

  void start_block();
  void synchronize_block();
  void synchronize_warp(uint32_t warp, uint32_t lanes);

  Findings record(uint32_t thread, size_t offset, size_t bytes, Access access);

 private:
  using Time = uint64_t;

  struct Touch {
    Time time = 0;
    uint32_t thread = 0;
    bool atomic = false;
  };

  struct History {
    Touch write;
    std::array<Touch, 2> reads;  // two, so that a writer cannot hide a reader by reading first
  };

  bool happened_before(const Touch& touch, uint32_t thread) const;
  void remember_read(History& history, const Touch& read) const;

  std::vector<std::byte> data_;
  std::vector<History> histories_;
  // For each thread and each lane of its warp: that lane's touches before this time are visible.
  std::vector<std::array<Time, kWarpSize>> visible_;
  Time now_ = 1;  // advances at every synchronisation
  Time block_start_ = 1;
  Time last_barrier_ = 1;
};

}  // namespace fusejit::sim
