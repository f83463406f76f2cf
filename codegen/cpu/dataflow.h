#pragma once

#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "codegen/kernel.h"

// Questions about a kernel's body. Instructions are named by their positions in it.

namespace jit::codegen::cpu {

/// For each instruction, whether it may differ from one index of `loop` to the next.
std::vector<bool> differs_along(const Kernel& kernel, std::size_t loop);

/// The `roots` and all that they are computed from, in ascending order, short of any instruction
/// that `is_known`. A root may be -1.
std::vector<int> needed_for(const Kernel& kernel, const std::vector<int>& roots,
                            llvm::function_ref<bool(int)> is_known);

/// The operands of the stores for each row, or of those for each element.
std::vector<int> stored_values(const Kernel& kernel, bool per_row);

/// Roughly, in vector additions, when the lanes lie along `loop`.
int cost_of(const Kernel& kernel, const std::vector<int>& instructions, std::size_t loop);

/// If the instruction is an iota that counts up by one along `loop`, signed or not, its access.
std::optional<int> counter_behind(const Kernel& kernel, int i, std::size_t loop);

/// A condition `index + shift < limit` without sign, such as pads have. The index is an iota.
struct Bound {
  int condition;
  int access;
  int shift;  // or -1
  int limit;
};

std::optional<Bound> as_bound(const Kernel& kernel, int i);
std::vector<Bound> find_bounds(const Kernel& kernel);

/// For each instruction, whether it works on what has been loaded, and not on indices or pads.
std::vector<bool> find_arithmetic(const Kernel& kernel);

bool is_float_sum(const Instruction& instruction);

}  // namespace jit::codegen::cpu
