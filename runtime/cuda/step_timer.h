#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/cuda/context.h"
#include "runtime/timings.h"

namespace jit::runtime::cuda {

/// Times steps on the device, by a pair of events each, without making the host wait. It numbers
/// them from 1. The context must be active, and one thread at a time may use it.
class StepTimer {
 public:
  explicit StepTimer(const Context& context) : context_(context) {}
  ~StepTimer();
  StepTimer(const StepTimer&) = delete;
  StepTimer& operator=(const StepTimer&) = delete;

  /// Runs `step`, and times it if `timings` wants that.
  void time(CUstream stream, const std::shared_ptr<Timings>& timings,
            const std::function<void()>& step);

  /// Delivers the times of the steps that have finished.
  void collect();

  /// The number of the latest step that is wholly enqueued. Any thread may ask at any time.
  std::int64_t started() const { return started_; }
  /// The number of the latest step that `collect` has seen finish.
  std::int64_t finished() const { return finished_; }

 private:
  struct Pending {
    std::int64_t number;
    CUevent start;
    CUevent stop;
    std::shared_ptr<Timings> timings;
  };

  const Context& context_;
  std::deque<Pending> pending_;
  std::vector<CUevent> spare_;
  std::atomic<std::int64_t> started_ = 0;
  std::int64_t finished_ = 0;
};

}  // namespace jit::runtime::cuda
