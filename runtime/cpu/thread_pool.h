#pragma once

#include <cstdint>

namespace jit::runtime::cpu {

/// Calls `task(context, chunk)` once for each chunk below `chunks`, on up to `threads` threads of
/// which the caller is one, and returns when all are done. While another thread's job occupies the
/// pool, the caller does all the chunks itself.
void parallel_for(int threads, std::int64_t chunks, void (*task)(const void*, std::int64_t),
                  const void* context);

template <class Task>
void parallel_for(int threads, std::int64_t chunks, const Task& task) {
  const auto call = [](const void* context, std::int64_t chunk) {
    (*static_cast<const Task*>(context))(chunk);
  };
  parallel_for(threads, chunks, call, &task);
}

}  // namespace jit::runtime::cpu
