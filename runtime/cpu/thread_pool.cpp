#include "runtime/cpu/thread_pool.h"

#include <array>
#include <atomic>
#include <chrono>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/cpu/team.h"
#include "runtime/os/mutex.h"
#include "runtime/os/threads.h"
#include "runtime/settings.h"

namespace jit::runtime::cpu {
namespace {

// Long enough to bridge the gap between two steps, and short enough that an idle process is idle.
constexpr std::chrono::microseconds kSpinTime(50);

/// Spins for a short while, and returns whether `done` came true.
template <class Predicate>
bool spin_until(const Predicate& done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

constinit thread_local const Team* current_team = nullptr;

struct alignas(64) Share {
  std::atomic<std::int64_t> next = 0;
  std::int64_t end = 0;
  /// Wakes the pool's worker of this number.
  std::atomic<int> bell = 0;
};

/// Each thread starts on its own share of the chunks, which keeps the same data in the same cache
/// from step to step, and then takes from the others.
struct Job {
  void share_out(std::int64_t chunks) const {
    for (int i = 0; i < threads; ++i) {
      shares[i].next.store(chunks * i / threads, std::memory_order_relaxed);
      shares[i].end = chunks * (i + 1) / threads;
    }
  }

  void work(int id) const {
    if (id >= threads) return;
    for (int i = 0; i < threads; ++i) {
      Share& share = shares[(id + i) % threads];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        if (const std::int64_t chunk = share.next++; chunk < share.end) task(context, chunk, id);
      }
    }
  }

  Share* shares = nullptr;
  int threads = 0;
  ChunkTask task = nullptr;
  const void* context = nullptr;
};

/// The caller waits only for workers that have joined, so one that is asleep or descheduled delays
/// nothing.
class ThreadPool {
 public:
  int generation() const { return generation_; }

  bool try_run(int threads, std::int64_t chunks, ChunkTask task, const void* context) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    start_workers(threads - 1);
    job_ = {shares_.data(), threads, task, context};
    job_.share_out(chunks);
    joined_.fetch_or(kOpen);
    for (int i = 1; i < threads; ++i) {
      shares_[i].bell.fetch_add(1);
      shares_[i].bell.notify_one();
    }

    job_.work(0);
    joined_.fetch_and(~kOpen);
    while (!spin_until([&] { return joined_ == 0; })) {
      if (const unsigned seen = joined_; seen != 0) joined_.wait(seen);
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  static constexpr unsigned kOpen = 1U << 31;

  void start_workers(int wanted) {
    try {
      for (; workers_ < wanted && can_start_; ++workers_) {
        os::start_thread([this, id = workers_ + 1] { serve(id); }).detach();
      }
    } catch (const std::system_error& error) {
      can_start_ = false;
      warn(std::string("running on fewer threads than asked for: ") + error.what());
    }
  }

  [[noreturn]] void serve(int id) {
    std::atomic<int>& bell = shares_[id].bell;
    for (int answered = 0;;) {
      if (!spin_until([&] { return bell != answered; })) bell.wait(answered);
      answered = bell;
      if (!join()) continue;
      job_.work(id);
      if (joined_.fetch_sub(1) == 1) joined_.notify_one();
    }
  }

  bool join() {
    unsigned state = joined_;
    while ((state & kOpen) != 0) {
      if (joined_.compare_exchange_weak(state, state + 1)) return true;
    }
    return false;
  }

  const int generation_ = os::fork_generation();
  std::atomic<bool> busy_ = false;
  int workers_ = 0;
  bool can_start_ = true;

  Job job_;                                       // workers read it only after joining
  alignas(64) std::atomic<unsigned> joined_ = 0;  // a count, and kOpen while more may join
  std::array<Share, kMaxThreads> shares_;
};

/// Never destroyed, since its workers never end. A forked child has none of them, and starts anew.
ThreadPool& pool() {
  static constinit std::atomic<ThreadPool*> current = nullptr;
  ThreadPool* seen = current;
  if (seen != nullptr && seen->generation() == os::fork_generation()) return *seen;
  auto fresh = std::make_unique<ThreadPool>();
  return current.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
}

bool try_run_on_team(int threads, std::int64_t chunks, ChunkTask task, const void* context) {
  const Team* team = current_team;
  // In a forked child, OpenMP would wait for ever for the parent's threads.
  if (team == nullptr || team->parallel == nullptr || os::fork_generation() > 0) return false;
  std::vector<Share> shares(threads);
  const Job job{shares.data(), threads, task, context};
  job.share_out(chunks);
  auto work = [&] { job.work(team->member()); };
  // Always the whole team, since OpenMP ends the threads that a smaller one leaves out.
  team->parallel([](void* body) { (*static_cast<decltype(work)*>(body))(); }, &work, team->size, 0);
  return true;
}

}  // namespace

TeamScope::TeamScope(const Team& team) : outer_(std::exchange(current_team, &team)) {}
TeamScope::~TeamScope() { current_team = outer_; }

int usable_threads() {
  return std::min(thread_count(), current_team != nullptr ? current_team->size : kMaxThreads);
}

void parallel_for(int threads, std::int64_t chunks, ChunkTask task, const void* context) {
  if (threads > 1 && (try_run_on_team(threads, chunks, task, context) ||
                      pool().try_run(threads, chunks, task, context))) {
    return;
  }
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) task(context, chunk, 0);
}

}  // namespace jit::runtime::cpu
