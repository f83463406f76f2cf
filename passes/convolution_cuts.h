#pragma once

#include <vector>

#include "ir/convolution.h"

namespace jit::passes {

/// How the images, or one spatial axis, are shared out among the blocks of a convolution.
struct Cut {
  /// On this axis, block k has the `length` indices from `start + k * step` on.
  struct Span {
    Size start;
    Size step;
    Size length;
  };

  const Span& of(ir::Convolution::Part part) const {
    return part == ir::Convolution::input ? input : output;
  }

  /// 0 for the images, and else a spatial axis, counted from 1.
  std::size_t axis = 0;
  Size count{};
  Span input{};
  Span output{};
};

struct Blocks {
  /// The outermost first. An axis that every block has whole has none.
  std::vector<Cut> cuts;
  /// What one block computes. The last may reach beyond the tensors.
  ir::Convolution each;
};

/// The fewest blocks, or nearly, for which the patches and the output have at most so many
/// `elements`. Inner axes stay whole as far as they can.
Blocks cut_into_blocks(const ir::Convolution& conv, std::int64_t elements);

}  // namespace jit::passes
