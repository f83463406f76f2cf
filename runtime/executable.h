#pragma once

#include <memory>
#include <span>

#include "runtime/backend.h"

namespace jit::runtime {

/// A Plan loaded on a device. Any number of threads may run it.
class Executable {
 public:
  Executable(std::shared_ptr<const Plan> plan, std::shared_ptr<Backend> backend);

  const Plan& plan() const { return *plan_; }
  Backend& backend() const { return *backend_; }

  /// Runs one step, and allocates each output that has no storage yet. The call's time counts from
  /// `call_start`.
  void run(const Binding& binding, std::span<const Array* const> inputs, std::span<Array> outputs,
           const std::shared_ptr<Timings>& timings, Clock::time_point call_start) const;

 private:
  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const Code> code_;
};

}  // namespace jit::runtime
