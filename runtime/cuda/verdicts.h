#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "runtime/backend.h"
#include "runtime/cuda/report_pool.h"

namespace jit::runtime::cuda {

/// Carries index errors from the steps that meet them to the reads of all that depends on those
/// steps. A call returns before its kernels run, so its outputs get a doubt instead: a Verdict that
/// is open until the step has finished, and then forgets its causes. So chains stay short.
class Verdicts {
 public:
  explicit Verdicts(int device) : pool_(std::make_shared<ReportPool>(device)) {}

  std::shared_ptr<IndexReport[]> take_reports(std::size_t count) { return pool_->take(count); }

  /// Before the launches of the device's `number`th step.
  void note(const Step& step, std::int64_t number);
  /// The same when `stream` is being captured. The graph must hold the result.
  std::shared_ptr<const void> note_captured(const Step& step, CUstream stream);
  /// The steps up to `number` have finished.
  void settle(std::int64_t number);

  /// Whether the device must be waited for before `error_in` can answer.
  bool is_open(const Array& array);
  /// Or empty.
  std::string error_in(const Array& array);

 private:
  /// Gives the outputs the doubts of the inputs and the step's own. Null unless that takes a new
  /// Verdict.
  std::shared_ptr<Verdict> pass_on(const Step& step);
  void review_captured();

  const std::shared_ptr<ReportPool> pool_;
  std::atomic<bool> is_in_use_ = false;  // a program without checks never gets further than this
  os::Mutex mutex_;                      // also guards the doubts of the device's storage
  std::deque<std::pair<std::int64_t, std::shared_ptr<Verdict>>> pending_;
  std::vector<std::shared_ptr<Verdict>> captured_;  // causes come before their effects
};

}  // namespace jit::runtime::cuda
