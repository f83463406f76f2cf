#pragma once

#include <vector>

#include "codegen/schedule.h"

namespace jit::codegen::cuda {

/// What the passes over a row hand on to later ones, if the row fits in its threads' registers.
struct KeptValues {
  /// For each pass, the values that it takes from earlier ones.
  std::vector<std::vector<int>> taken;
  std::vector<int> all;
  /// The most registers that they hold at once, for each element.
  int registers = 0;
};

/// The values that a pass is for: its reductions' operands and, in the last, what is stored.
std::vector<int> results_of(const Kernel& kernel, const Schedule& schedule, std::size_t pass);

/// Only what comes from memory is kept, and nothing in a sweep.
KeptValues kept_values(const Kernel& kernel, const Schedule& schedule);

}  // namespace jit::codegen::cuda
