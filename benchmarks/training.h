#pragma once

#include <unistd.h>

#include <fstream>

#include <fmt/core.h>

#include "floor.h"
#include "frontends/cli/subject.h"
#include "measure.h"

namespace bench {

/// One of the command line's training workloads, under way.
class Training {
 public:
  explicit Training(const std::string& name) : name_(name) {
    const jit::cli::Subject subject = jit::cli::find_subject(name);
    const std::vector<jit::Tensor> inputs = subject.make_inputs();
    flops_ = matmul_flops(inputs);
    runner_ = subject.prepare(inputs, {});
    run(1);
  }

  void run(int steps) const {
    for (int step = 0; step < steps; ++step) runner_.step();
  }

  double compile_ms() const { return runner_.report().compile_ms; }

  /// In percent. The floor is the time of the matmuls' flops, with every core at its FMA peak.
  double share_of_floor() const {
    constexpr int steps = 10;
    const Floor floor(flops_, 0);
    std::vector<double> step_ms;
    std::vector<double> floor_ms;
    for (int round = 0; round < 21; ++round) {
      floor_ms.push_back(floor.measure_ms());
      run(1);  // wakes the workers
      step_ms.push_back(time_ms([&] { run(steps); }) / steps);
    }
    fmt::print("{} {:.2f} ms a step, floor {:.2f} ms\n", name_, median(step_ms), median(floor_ms));
    return 100 * median(floor_ms) / median(step_ms);
  }

  double resident_growth_mb(int steps) const {
    const double before = resident_mb();
    run(steps);
    return resident_mb() - before;
  }

 private:
  /// The inputs are x, the labels, each layer's weights and bias, and then the step count. A layer
  /// multiplies once forward and twice backward, but x needs no gradient.
  static double matmul_flops(const std::vector<jit::Tensor>& inputs) {
    std::int64_t weights = -inputs[2].size().value();
    for (std::size_t i = 2; inputs[i].ndim() == 2; i += 2) weights += 3 * inputs[i].size().value();
    return static_cast<double>(2 * inputs[0].shape()[0].value() * weights);
  }

  static double resident_mb() {
    double pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
  }

  std::string name_;
  double flops_;
  jit::cli::Runner runner_;
};

}  // namespace bench
