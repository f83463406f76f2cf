#include "runtime/cuda/step_timer.h"

namespace jit::runtime::cuda {
namespace {

// How many steps the host may run ahead of the device.
constexpr std::int64_t kMaxLead = 256;

}  // namespace

StepTimer::~StepTimer() {
  const Activation active(context_);
  for (const Pending& step : pending_) spare_.insert(spare_.end(), {step.start, step.stop});
  for (CUevent event : spare_) driver().cuEventDestroy(event);
}

void StepTimer::time(CUstream stream, const std::shared_ptr<Timings>& timings,
                     const std::function<void()>& step) {
  if (started_ - finished_ >= kMaxLead && !pending_.empty()) {
    check(driver().cuEventSynchronize(pending_[pending_.size() / 2].stop), "finish earlier work");
    collect();
  }
  if (timings->skips_step()) {
    step();
    ++started_;
    return;
  }
  while (spare_.size() < 2) {
    CUevent event = nullptr;
    check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
    spare_.push_back(event);
  }
  Pending timed{started_ + 1, spare_.end()[-2], spare_.end()[-1], timings};
  check(driver().cuEventRecord(timed.start, stream), "start a step");
  step();
  check(driver().cuEventRecord(timed.stop, stream), "end a step");
  spare_.resize(spare_.size() - 2);
  pending_.push_back(std::move(timed));
  ++started_;
}

void StepTimer::collect() {
  for (; !pending_.empty(); pending_.pop_front()) {
    const Pending& step = pending_.front();
    float ms = 0;
    const CUresult state = driver().cuEventElapsedTime(&ms, step.start, step.stop);
    if (state == CUDA_ERROR_NOT_READY) return;
    check(state, "finish earlier work");
    step.timings->add(ms, std::nullopt);
    spare_.insert(spare_.end(), {step.start, step.stop});
    finished_ = step.number;
  }
}

}  // namespace jit::runtime::cuda
