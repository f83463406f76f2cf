#pragma once

#include <vector>

#include "codegen/kernel.h"

namespace jit::codegen {

/// The order in which a kernel that has rows does its work. A value that needs a reduction must
/// wait for the row's end, so softmax takes three passes over each row. All lists hold positions in
/// the kernel's body, in ascending order.
struct Schedule {
  struct Pass {
    /// For each element. What an earlier pass also lists may be kept or computed again.
    std::vector<int> elements{};
    /// These gather their operands during the pass. An operand need not vary by element.
    std::vector<int> reductions{};
    /// Once, when the reductions are known.
    std::vector<int> after{};
  };

  /// Once for each row, before the first pass. They are safe for an empty row too.
  std::vector<int> before;
  /// At least one. Elements are stored in the last, so that an output may overwrite an input.
  std::vector<Pass> passes;
  /// For each instruction, whether it differs along a row.
  std::vector<bool> varies;
};

Schedule schedule(const Kernel& kernel);

}  // namespace jit::codegen
