#pragma once

#include <atomic>
#include <mutex>

namespace jit::os {

/// While it lives, a `fork` on another thread waits. None of the user's code may run meanwhile,
/// since that could be waiting for the thread that forks.
class DelayFork {
 public:
  DelayFork();
  ~DelayFork();
  DelayFork(const DelayFork&) = delete;
  DelayFork& operator=(const DelayFork&) = delete;
};

/// A mutex that a forked child never finds locked: `fork` waits until no other thread holds any
/// Mutex. So what one guards is also whole in the child.
class Mutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

/// A mutex that may be held around the user's code. It does not delay a fork; the child finds it
/// free, so change what it guards only under a DelayFork.
class Turn {
 public:
  void lock();
  void unlock();

 private:
  static constexpr int kFree = -1;
  std::atomic<int> taken_in_ = kFree;  // a fork generation
};

/// Changes in a forked child, whose copies of other threads are gone.
int fork_generation();

}  // namespace jit::os
