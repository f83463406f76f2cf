#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/cuda/context.h"
#include "runtime/timings.h"

namespace jit::runtime::cuda {

/// Times steps on the device, by a pair of events each, without making the host wait. The context
/// must be active, and one thread at a time may use it.
class StepTimer {
 public:
  explicit StepTimer(const Context& context) : context_(context) {}
  ~StepTimer();
  StepTimer(const StepTimer&) = delete;
  StepTimer& operator=(const StepTimer&) = delete;

  void time(CUstream stream, std::shared_ptr<Timings> timings, const std::function<void()>& step);

  /// Delivers the times of the steps that have finished.
  void collect();

 private:
  struct Pending {
    CUevent start;
    CUevent stop;
    std::shared_ptr<Timings> timings;
  };

  const Context& context_;
  std::deque<Pending> pending_;
  std::vector<CUevent> spare_;
};

}  // namespace jit::runtime::cuda
