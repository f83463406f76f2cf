#pragma once

#include <mutex>

namespace jit::os {

/// A mutex that a forked child never finds locked: `fork` waits until no other thread holds any
/// Mutex. So what one guards is also whole in the child.
class Mutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

/// Changes in a forked child, whose copies of other threads are gone.
int fork_generation();

}  // namespace jit::os
