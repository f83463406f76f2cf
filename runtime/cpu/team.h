#pragma once

namespace jit::runtime::cpu {

/// The threads of a library that calls us between its own ops. They spin after each of those, so
/// our own workers would have to fight them for the cores, and theirs ours.
struct Team {
  int size = 1;
  /// OpenMP's `GOMP_parallel` and `omp_get_thread_num`. Without them, only the size is followed.
  void (*parallel)(void (*body)(void*), void* context, unsigned size, unsigned flags) = nullptr;
  int (*member)() = nullptr;
};

/// While it lives, this thread's launches run on the team.
class TeamScope {
 public:
  explicit TeamScope(const Team& team);
  ~TeamScope();
  TeamScope(const TeamScope&) = delete;
  TeamScope& operator=(const TeamScope&) = delete;

 private:
  const Team* outer_;
};

}  // namespace jit::runtime::cpu
