#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "runtime/settings.h"

namespace jit::runtime::cpu {

/// Work is bytes plus flops, of which a core does roughly 100 in a nanosecond. A share of it is
/// enough to repay the waking of a thread, or the handing out of a chunk.
inline std::int64_t shares_of(std::int64_t bytes, std::int64_t flops) {
  constexpr std::int64_t share = std::int64_t{1} << 18;
  return bytes / share + flops / share;
}

/// As configured, but no more than this thread's Team has.
int usable_threads();

inline int threads_for(std::int64_t shares) {
  return shares < 2 ? 1 : static_cast<int>(std::min<std::int64_t>(shares, usable_threads()));
}

/// More would not even out the threads' loads any further.
inline constexpr std::int64_t kMaxChunksPerThread = 32;

using ChunkTask = void (*)(const void* context, std::int64_t chunk, int thread);

/// Calls `task` once for each chunk below `chunks`, on up to `threads` threads, numbered from 0 for
/// the caller, and returns when all are done. While another thread's job occupies the pool, the
/// caller does all the chunks itself.
void parallel_for(int threads, std::int64_t chunks, ChunkTask task, const void* context);

/// `task` takes the chunk, and if it likes the thread.
template <class Task>
void parallel_for(int threads, std::int64_t chunks, const Task& task) {
  const auto call = [](const void* context, std::int64_t chunk, [[maybe_unused]] int thread) {
    if constexpr (std::is_invocable_v<Task, std::int64_t>) {
      (*static_cast<const Task*>(context))(chunk);
    } else {
      (*static_cast<const Task*>(context))(chunk, thread);
    }
  };
  parallel_for(threads, chunks, call, &task);
}

}  // namespace jit::runtime::cpu
