#pragma once

#include <functional>

namespace jit::runtime::cpu {

/// The threads of a library that calls us between its own ops. They spin after each of those, so
/// our own workers would have to fight them for the cores, and theirs ours.
struct Team {
  int size = 1;
  /// OpenMP's `GOMP_parallel` and `omp_get_thread_num`. Without them, only the size is followed.
  void (*parallel)(void (*body)(void*), void* context, unsigned size, unsigned flags) = nullptr;
  int (*member)() = nullptr;
};

/// Calls `step` on this thread, and shares its launches with the team. A step that has none worth
/// sharing leaves the team alone.
void run_with(const Team& team, bool is_worth_sharing, const std::function<void()>& step);

}  // namespace jit::runtime::cpu
