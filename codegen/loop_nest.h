#pragma once

#include <map>

#include "codegen/kernel.h"
#include "ir/dialect.h"
#include "ir/index_map.h"

namespace jit::codegen {

/// Chooses a kernel's loops to suit its accesses: it splits those that a reshape has merged, until
/// offsets are affine, and then merges all that every access crosses evenly.
class LoopNest {
 public:
  /// `expressions` are the offsets and iotas that the kernel computes.
  LoopNest(ir::KernelOp op, bool is_sweep, Sizes expressions, bool may_split_unevenly);

  /// A loop whose parts do not come out even, so that the last may run past its `extent`.
  struct Excess {
    Size index;
    Size extent;

    bool concerns(const Size& offset) const;
  };
  const std::optional<Excess>& excess() const { return excess_; }

  /// An expression in the op's indices, in terms of the split loops. All below are in those terms.
  Size translate(const Size& expression) const;
  const Sizes& loops() const { return loops_; }
  /// Of the inner loops or the others.
  Size count(bool inner) const;

  /// Returns the access's position. `buffer` is -1 for an iota.
  int add_access(int buffer, const Size& affine_offset);

  /// Gives the kernel its kind, loops and accesses, and returns the sizes that it takes.
  Sizes finish(Kernel& kernel) const;

 private:
  struct Pattern {
    int buffer;
    ir::Affine index;
  };

  /// Loops that have become one.
  struct Merged {
    Size extent;
    std::optional<std::size_t> innermost;
  };

  bool split_for(const Size& expression, Sizes& expressions);
  bool try_split(std::size_t loop, const Size& part, Sizes& expressions);
  void split_last_loop(const Sizes& expressions);
  /// The loops, and the old indices in terms of them, if `loop` is cut into `parts`.
  std::pair<Sizes, Sizes> split(std::size_t loop, const Size& parts, const Size& part) const;
  void adopt(std::size_t loop, Sizes loops, const Sizes& map);
  /// How many accesses have neighbours in memory along the loop, of those that run along rows.
  int count_unit_strides(std::optional<std::size_t> loop) const;
  std::vector<Merged> merge(bool inner) const;

  Sizes loops_;
  std::vector<bool> is_inner_;
  const bool has_rows_;
  const bool is_sweep_;
  /// A band's kernels must all count their rows alike.
  const bool keeps_order_;
  Sizes translation_;
  std::optional<Excess> excess_;
  std::vector<Pattern> patterns_;
  std::map<std::pair<int, Size>, int> positions_;
};

}  // namespace jit::codegen
