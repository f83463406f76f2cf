#pragma once

#include <string>

#include "sim/control.h"
#include "support/support.h"

namespace jit::test {

using fusejit::sim::Counters;

/// Fails off the simulated GPU, and if the test leaves device memory, code or a fault behind.
class Simulated : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// What `work` and the wait for the tensor that it returns make the device do.
  Counters measure(const std::function<Tensor()>& work) const;

  const fusejit::sim::Control sim = fusejit::sim::Control::find().value();

 private:
  Counters before_{};
};

/// For a test that needs a process of its own, since the driver and NVRTC are loaded once. Runs the
/// current test in a new one with `variables` ("A=1 B=2") and returns true; there it returns false.
bool rerun_with(const std::string& variables);

/// What the shell command prints. Fails the test unless it succeeds.
std::string output_of(const std::string& command);

}  // namespace jit::test
