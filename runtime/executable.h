#pragma once

#include <memory>
#include <span>

#include "base/small_vector.h"
#include "runtime/backend.h"

namespace jit::runtime {

/// A Plan loaded on a device. Any number of threads may run it.
class Executable {
 public:
  /// `constants` are the values of the Plan's last inputs, from which its prepare list is run.
  Executable(std::shared_ptr<const Plan> plan, std::shared_ptr<Backend> backend,
             std::span<const Array> constants = {});

  const Plan& plan() const { return *plan_; }
  Backend& backend() const { return *backend_; }

  /// The "file:line" that an error cites for each of the Plan's checks. Without them it cites the
  /// call.
  void set_check_lines(std::shared_ptr<const std::vector<std::string>> lines) {
    check_lines_ = std::move(lines);
  }

  /// Runs one step, and allocates each output that has no storage yet. The call's time counts from
  /// `call_start`.
  void run(const Binding& binding, std::span<const Array* const> inputs, std::span<Array> outputs,
           const std::shared_ptr<Timings>& timings, Clock::time_point call_start,
           SourceLine call = SourceLine(nullptr), Watcher* watcher = nullptr) const;
  /// Runs a Plan's setup, which has no checks, and is not timed.
  void run_once(const Binding& binding, std::span<const Array* const> inputs,
                std::span<Array> outputs) const;

 private:
  /// Gives the outputs and the temporaries their memory, and lists each buffer's word.
  std::shared_ptr<Storage> place_buffers(const Binding& binding,
                                         std::span<const Array* const> inputs,
                                         std::span<Array> outputs,
                                         SmallVector<std::uint64_t>& buffers) const;

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const Code> code_;
  std::shared_ptr<const std::vector<std::string>> check_lines_;
};

}  // namespace jit::runtime
