#include "runtime/cuda/verdicts.h"

#include <algorithm>
#include <utility>

namespace jit::runtime {

struct Verdict {
  /// The oldest error wins, since it may have brought about the others.
  std::string find_error() const {
    for (const std::shared_ptr<const Verdict>& cause : causes) {
      if (!cause->error.empty()) return cause->error;
    }
    return checks != nullptr ? checks->error() : "";
  }

  bool is_clean() const { return !is_open && error.empty(); }

  std::vector<std::shared_ptr<const Verdict>> causes;
  std::shared_ptr<const IndexChecks> checks;
  /// A captured step stays open, since it may run again at any time. Each replay sets this flag.
  std::shared_ptr<IndexReport[]> replayed{};
  bool is_open = true;
  std::string error{};
};

namespace cuda {
namespace {

/// Calls `visit` with the Verdict of each doubt that touches `array`.
template <class Visit>
void for_each_verdict(const Array& array, const Visit& visit) {
  if (array.is_number() || array.storage->doubts.empty()) return;
  std::erase_if(array.storage->doubts, [](const Doubt& d) { return d.verdict->is_clean(); });
  const auto [low, high] = array.byte_range();
  for (const Doubt& doubt : array.storage->doubts) {
    // An empty tensor counts as its first byte.
    const auto [first, end] = doubt.bytes;
    if (low == first || (low < end && first < high)) visit(doubt.verdict);
  }
}

/// An old doubt stays wherever it is not certain that its elements are written over.
void overwrite(const Array& array, const std::shared_ptr<const Verdict>& verdict) {
  const Doubt written{array.byte_range(), array.element_count(), verdict};
  const auto [low, high] = written.bytes;
  const std::size_t item = itemsize(array.dtype);
  const auto has_no_gaps = [&](const Doubt& doubt) {
    return doubt.elements * item == doubt.bytes.second - doubt.bytes.first;
  };
  std::vector<Doubt>& doubts = array.storage->doubts;
  for (const Doubt& old : std::exchange(doubts, {})) {
    const auto [first, end] = old.bytes;
    const auto keep = [&](std::uintptr_t from, std::uintptr_t to) {
      if (from < to)
        doubts.push_back({{from, to}, static_cast<std::int64_t>((to - from) / item), old.verdict});
    };
    const bool is_same = old.bytes == written.bytes && old.elements == written.elements;
    if (is_same || old.verdict->is_clean()) continue;
    if (has_no_gaps(written) && low <= first && end <= high) continue;
    if (has_no_gaps(written) && has_no_gaps(old) && low < end && first < high) {
      keep(first, low);
      keep(high, end);
    } else {
      doubts.push_back(old);
    }
  }
  if (verdict != nullptr) doubts.push_back(written);
}

}  // namespace

std::shared_ptr<Verdict> Verdicts::pass_on(const Step& step) {
  std::vector<std::shared_ptr<const Verdict>> causes;
  for (const Array* input : step.inputs) {
    for_each_verdict(*input, [&](const std::shared_ptr<const Verdict>& cause) {
      if (std::ranges::find(causes, cause) == causes.end()) causes.push_back(cause);
    });
  }
  std::shared_ptr<Verdict> made;
  std::shared_ptr<const Verdict> verdict = causes.empty() ? nullptr : causes[0];
  if (step.checks != nullptr || causes.size() > 1)
    verdict = made = std::make_shared<Verdict>(std::move(causes), step.checks);
  for (const Array& output : step.outputs) overwrite(output, verdict);
  return made;
}

void Verdicts::note(const Step& step, std::int64_t number) {
  if (step.checks == nullptr && !is_in_use_) return;
  is_in_use_ = true;
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<Verdict> verdict = pass_on(step))
    pending_.emplace_back(number, std::move(verdict));
}

std::shared_ptr<const void> Verdicts::note_captured(const Step& step, CUstream stream) {
  if (step.checks == nullptr && !is_in_use_) return nullptr;
  is_in_use_ = true;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Verdict> verdict = pass_on(step);
  if (verdict == nullptr) return nullptr;
  captured_.push_back(verdict);
  if (step.checks != nullptr) {
    verdict->replayed = pool_->take(1);
    const auto flag = reinterpret_cast<CUdeviceptr>(&verdict->replayed[0].has_failed);
    check(driver().cuMemsetD8Async(flag, 1, 1, stream), "capture an index check");
  }
  return verdict;
}

/// No replay's error is lost to the next replay: only the host clears reports, when it has taken
/// the error, which then stands until there has been another replay.
void Verdicts::review_captured() {
  for (std::size_t i = captured_.size(); i-- > 0;) {  // effects first, so no destructor recurses
    if (captured_[i].use_count() == 1) captured_[i] = nullptr;
  }
  std::erase(captured_, nullptr);
  for (const std::shared_ptr<Verdict>& verdict : captured_) {
    const bool is_stale =
        verdict->replayed == nullptr || std::exchange(verdict->replayed[0].has_failed, 0) != 0;
    std::string error = verdict->find_error();
    if (!error.empty() && verdict->checks != nullptr) verdict->checks->clear();
    if (!error.empty() || is_stale) verdict->error = std::move(error);
  }
}

void Verdicts::settle(std::int64_t number) {
  if (!is_in_use_) return;
  const std::lock_guard lock(mutex_);
  if (!pending_.empty() && pending_.front().first <= number) review_captured();
  for (; !pending_.empty() && pending_.front().first <= number; pending_.pop_front()) {
    Verdict& verdict = *pending_.front().second;
    verdict = {.causes = {}, .checks = nullptr, .is_open = false, .error = verdict.find_error()};
  }
}

bool Verdicts::is_open(const Array& array) {
  if (!is_in_use_) return false;
  const std::lock_guard lock(mutex_);
  bool is_open = false;
  for_each_verdict(array, [&](const auto& verdict) { is_open |= verdict->is_open; });
  return is_open;
}

std::string Verdicts::error_in(const Array& array) {
  if (!is_in_use_) return "";
  const std::lock_guard lock(mutex_);
  review_captured();
  std::string error;
  for_each_verdict(array, [&](const auto& verdict) {
    if (error.empty()) error = verdict->error;
  });
  return error;
}

}  // namespace cuda
}  // namespace jit::runtime
