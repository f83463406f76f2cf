#pragma once

#include <sched.h>

#include <algorithm>
#include <thread>
#include <vector>

#include <jit/jit.h>

#include "fma_peak.h"
#include "measure.h"
#include "streaming_copy.h"

namespace bench {

/// The least time for some work on the cores that this process may use: its flops at their FMA
/// peak, or its bytes at the speed of a streaming copy, whichever takes longer.
class Floor {
 public:
  Floor(double flops, std::size_t bytes)
      : flops_(flops), copied_(bytes / 2), from_(buffer(copied_)), to_(buffer(copied_)) {}

  double measure_ms() const { return std::max(arithmetic_ms(), copy_ms()); }

 private:
  // Each measurement takes some milliseconds, so that starting its threads does not count.
  static constexpr int kPeakRepeats = 30;
  static constexpr std::size_t kLeastCopied = 128 << 20;

  /// From the library's pool, so that it lies on the same kind of pages as a step's tensors.
  static jit::Tensor buffer(std::size_t bytes) {
    return jit::ones({static_cast<std::int64_t>(bytes)}, jit::uint8, jit::Device::cpu());
  }

  double arithmetic_ms() const {
    if (flops_ == 0) return 0;
    cpu_set_t mask;
    sched_getaffinity(0, sizeof mask, &mask);
    const int cores = CPU_COUNT(&mask);
    const auto share = [] {
      for (int i = 0; i < kPeakRepeats; ++i) run_at_peak();
    };
    const double ms = time_ms([&] {
      std::vector<std::jthread> others(cores - 1);
      for (std::jthread& other : others) other = std::jthread(share);
      share();
    });
    return ms * flops_ / (cores * kPeakRepeats * kPeakFlops);
  }

  double copy_ms() const {
    if (copied_ == 0) return 0;
    const int repeats = static_cast<int>(std::max<std::size_t>(kLeastCopied / copied_, 1));
    return time_ms([&] { streaming_copy(to_.data(), from_.data(), copied_, repeats); }) / repeats;
  }

  double flops_;
  std::size_t copied_;
  jit::Tensor from_;
  jit::Tensor to_;
};

}  // namespace bench
