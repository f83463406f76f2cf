#include "runtime/cpu/thread_pool.h"

#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/cpu/team.h"
#include "runtime/os/mutex.h"
#include "runtime/os/threads.h"
#include "runtime/os/wait.h"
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

/// Each thread starts on its own share of the chunks, which keeps the same data in the same cache
/// from step to step, and then takes from the others. The caller waits only for workers that have
/// joined, so one that is asleep or descheduled delays nothing.
class ThreadPool {
 public:
  /// It starts its workers as it needs them.
  ThreadPool() : shares_(kMaxThreads) {}
  /// Its workers are the team's other members, each of which is to call `serve`.
  explicit ThreadPool(const Team& team) : workers_(team.size - 1), shares_(team.size) {}

  int generation() const { return generation_; }

  bool try_run(int threads, std::int64_t chunks, ChunkTask task, const void* context) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    start_workers(threads - 1);
    task_ = task;
    context_ = context;
    threads_ = threads;
    for (int i = 0; i < threads; ++i) {
      shares_[i].next.store(chunks * i / threads, std::memory_order_relaxed);
      shares_[i].end = chunks * (i + 1) / threads;
    }
    joined_.fetch_or(kOpen);
    wake(threads);

    work(0);
    joined_.fetch_and(~kOpen);
    while (!spin_until([&] { return joined_ == 0; })) {
      if (const unsigned seen = joined_; seen != 0) os::wait_while(joined_, seen);
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

  void serve(int id) {
    std::atomic<int>& bell = shares_[id].bell;
    for (int answered = 0; !is_dismissed_;) {
      if (!spin_until([&] { return bell != answered; })) os::wait_while(bell, answered);
      answered = bell;
      if (!join()) continue;
      if (id < threads_) work(id);
      if (joined_.fetch_sub(1) == 1) os::wake_one(&joined_);
    }
  }

  void dismiss() {
    is_dismissed_ = true;
    wake(workers_ + 1);
  }

 private:
  static constexpr unsigned kOpen = 1U << 31;

  struct alignas(64) Share {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
    std::atomic<int> bell = 0;
  };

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

  void wake(int threads) {
    for (int i = 1; i < threads; ++i) {
      shares_[i].bell.fetch_add(1);
      os::wake_one(&shares_[i].bell);
    }
  }

  bool join() {
    unsigned state = joined_;
    while ((state & kOpen) != 0) {
      if (joined_.compare_exchange_weak(state, state + 1)) return true;
    }
    return false;
  }

  void work(int id) {
    for (int i = 0; i < threads_; ++i) {
      Share& share = shares_[(id + i) % threads_];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        if (const std::int64_t chunk = share.next++; chunk < share.end) task_(context_, chunk, id);
      }
    }
  }

  const int generation_ = os::fork_generation();
  std::atomic<bool> busy_ = false;
  std::atomic<bool> is_dismissed_ = false;
  int workers_ = 0;
  bool can_start_ = true;

  // The job. Workers read it only after joining.
  ChunkTask task_ = nullptr;
  const void* context_ = nullptr;
  int threads_ = 0;
  std::vector<Share> shares_;
  alignas(64) std::atomic<unsigned> joined_ = 0;  // a count, and kOpen while more may join
};

/// Never destroyed, since its workers never end. A forked child has none of them, and starts anew.
ThreadPool& pool() {
  static constinit std::atomic<ThreadPool*> current = nullptr;
  ThreadPool* seen = current;
  if (seen != nullptr && seen->generation() == os::fork_generation()) return *seen;
  auto fresh = std::make_unique<ThreadPool>();
  return current.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
}

/// Where this thread's launches go.
struct Helpers {
  int most_threads = kMaxThreads;
  /// Null for the process's own.
  ThreadPool* pool = nullptr;
};

constinit thread_local Helpers helpers;

/// No exception may cross OpenMP's frames.
std::exception_ptr run_helped(Helpers own, const std::function<void()>& step) {
  const Helpers outer = std::exchange(helpers, own);
  std::exception_ptr failure;
  try {
    step();
  } catch (...) {
    failure = std::current_exception();
  }
  helpers = outer;
  return failure;
}

/// The team meets once for the whole step. A meeting waits for every member, which on a busy
/// machine takes milliseconds.
std::exception_ptr run_in_meeting(const Team& team, const std::function<void()>& step) {
  ThreadPool members(team);
  std::exception_ptr failure;
  auto attend = [&] {
    if (const int member = team.member(); member > 0) return members.serve(member);
    failure = run_helped({team.size, &members}, step);
    members.dismiss();
  };
  // Always the whole team, since OpenMP ends the threads that a smaller one leaves out.
  team.parallel([](void* f) { (*static_cast<decltype(attend)*>(f))(); }, &attend, team.size, 0);
  return failure;
}

}  // namespace

void run_with(const Team& team, bool is_worth_sharing, const std::function<void()>& step) {
  // In a forked child, OpenMP would wait for ever for the parent's threads.
  const bool can_meet = team.parallel != nullptr && os::fork_generation() == 0;
  const int threads = is_worth_sharing ? std::min(team.size, thread_count()) : 1;
  const std::exception_ptr failure =
      can_meet && threads > 1 ? run_in_meeting(team, step) : run_helped({threads}, step);
  if (failure) std::rethrow_exception(failure);
}

int usable_threads() { return std::min(thread_count(), helpers.most_threads); }

void parallel_for(int threads, std::int64_t chunks, ChunkTask task, const void* context) {
  if (threads > 1) {
    ThreadPool& workers = helpers.pool != nullptr ? *helpers.pool : pool();
    if (workers.try_run(std::min(threads, helpers.most_threads), chunks, task, context)) return;
  }
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) task(context, chunk, 0);
}

}  // namespace jit::runtime::cpu
