#pragma once

#include <immintrin.h>
#include <sched.h>

#include <cstddef>
#include <thread>
#include <vector>

namespace bench {

/// The yardstick for memory-bound kernels, written by hand: a copy with streaming stores of the
/// widest vectors, on every core that this process may use. All must be aligned to 64 bytes.
/// A short copy should be repeated, so that starting its threads does not count.
inline void streaming_copy(void* to, const void* from, std::size_t bytes, int repeats = 1) {
  using Line = long long __attribute__((vector_size(64)));
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  const std::size_t threads = CPU_COUNT(&mask);
  const std::size_t lines = bytes / sizeof(Line);
  const auto copy_share = [=](std::size_t share) {
    const std::size_t end = lines * (share + 1) / threads;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      for (std::size_t i = lines * share / threads; i < end; ++i)
        __builtin_nontemporal_store(static_cast<const Line*>(from)[i], static_cast<Line*>(to) + i);
      _mm_sfence();
    }
  };
  std::vector<std::jthread> others;
  for (std::size_t share = 1; share < threads; ++share) others.emplace_back(copy_share, share);
  copy_share(0);
}

}  // namespace bench
