#include "runtime/cuda/step_timer.h"

namespace jit::runtime::cuda {
namespace {

// How far the host may run ahead of the device.
constexpr std::size_t kMaxPending = 256;

}  // namespace

StepTimer::~StepTimer() {
  const Activation active(context_);
  for (const Pending& step : pending_) spare_.insert(spare_.end(), {step.start, step.stop});
  for (CUevent event : spare_) driver().cuEventDestroy(event);
}

void StepTimer::time(CUstream stream, std::shared_ptr<Timings> timings,
                     const std::function<void()>& step) {
  if (pending_.size() >= kMaxPending) {
    check(driver().cuEventSynchronize(pending_[kMaxPending / 2].stop), "finish earlier work");
    collect();
  }
  while (spare_.size() < 2) {
    CUevent event = nullptr;
    check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
    spare_.push_back(event);
  }
  Pending timed{spare_.end()[-2], spare_.end()[-1], std::move(timings)};
  check(driver().cuEventRecord(timed.start, stream), "start a step");
  step();
  check(driver().cuEventRecord(timed.stop, stream), "end a step");
  spare_.resize(spare_.size() - 2);
  pending_.push_back(std::move(timed));
}

void StepTimer::collect() {
  for (; !pending_.empty(); pending_.pop_front()) {
    const Pending& step = pending_.front();
    const CUresult state = driver().cuEventQuery(step.stop);
    if (state == CUDA_ERROR_NOT_READY) return;
    check(state, "finish earlier work");
    float ms = 0;
    check(driver().cuEventElapsedTime(&ms, step.start, step.stop), "time a step");
    step.timings->add(ms, std::nullopt);
    spare_.insert(spare_.end(), {step.start, step.stop});
  }
}

}  // namespace jit::runtime::cuda
