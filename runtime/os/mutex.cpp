#include "runtime/os/mutex.h"

#include <pthread.h>

#include <atomic>
#include <thread>

#include "runtime/os/wait.h"

namespace jit::os {
namespace {

// The number of threads that delay a fork, or kForking. A waiting fork does not bar newcomers: a
// holder may be waiting for a helper thread that has yet to take one.
constexpr int kForking = -1;
constinit std::atomic<int> holders = 0;
constinit std::atomic<int> generation = 0;
constinit thread_local int held = 0;

#if !defined(_WIN32)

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

#endif

void enter() {
  if (held++ > 0) return;
  int seen = holders.load(std::memory_order_relaxed);
  while (seen == kForking || !holders.compare_exchange_weak(seen, seen + 1)) {
    if (seen == kForking) std::this_thread::yield();
    seen = holders.load(std::memory_order_relaxed);
  }
}

void leave() {
  if (--held == 0) holders.fetch_sub(1, std::memory_order_release);
}

}  // namespace

DelayFork::DelayFork() { enter(); }
DelayFork::~DelayFork() { leave(); }

void Mutex::lock() {
  enter();
  mutex_.lock();
}

void Mutex::unlock() {
  mutex_.unlock();
  leave();
}

void Turn::lock() {
  const int now = fork_generation();
  while (taken_in_.exchange(now) == now) wait_while(taken_in_, now);
}

void Turn::unlock() {
  taken_in_ = kFree;
  wake_one(&taken_in_);
}

int fork_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace jit::os
