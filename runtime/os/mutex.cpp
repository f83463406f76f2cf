#include "runtime/os/mutex.h"

#include <pthread.h>

#include <atomic>
#include <thread>

namespace jit::os {
namespace {

// The number of threads that hold a Mutex, or kForking. A waiting fork does not bar newcomers: a
// holder may be waiting for a helper thread that has yet to take one.
constexpr int kForking = -1;
constinit std::atomic<int> holders = 0;
constinit std::atomic<int> generation = 0;
constinit thread_local int held = 0;

int own_share() { return held > 0 ? 1 : 0; }

void before_fork() {
  for (int alone = own_share(); !holders.compare_exchange_weak(alone, kForking);
       alone = own_share()) {
    std::this_thread::yield();
  }
}

void after_fork() { holders = own_share(); }

void after_fork_in_child() {
  ++generation;
  after_fork();
}

[[maybe_unused]] const int registered =
    pthread_atfork(before_fork, after_fork, after_fork_in_child);

}  // namespace

void Mutex::lock() {
  if (held++ == 0) {
    int seen = holders.load(std::memory_order_relaxed);
    while (seen == kForking || !holders.compare_exchange_weak(seen, seen + 1)) {
      if (seen == kForking) std::this_thread::yield();
      seen = holders.load(std::memory_order_relaxed);
    }
  }
  mutex_.lock();
}

void Mutex::unlock() {
  mutex_.unlock();
  if (--held == 0) holders.fetch_sub(1, std::memory_order_release);
}

int fork_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace jit::os
