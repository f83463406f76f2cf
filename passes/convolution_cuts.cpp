// Any of these sizes may be symbolic. They are multiplied with each other in every index, so each
// is spelled as one short factor, and none depends on how another axis is cut.

#include "passes/convolution_cuts.h"

namespace jit::passes {
namespace {

using ir::Convolution;
using Axis = Convolution::Axis;

/// `a / b`, rounded up. Both are at least 0, and b is 0 only if a is.
Size parts_of(const Size& a, const Size& b) {
  return positive_part(floor_div(a - 1, max(b, 1)) + 1);
}

/// From a window's first tap to its last.
Size span_of(const Axis& axis) { return positive_part(axis.taps - 1) * axis.dilation; }

/// The blocks of an input's gradient are cut on the input, so that each is complete. One that
/// starts at 0 needs the positions from `first` on, and `halo` more of them than it has strides.
struct Overlap {
  Size first = 0;
  Size halo = 0;

  /// A thinner block would mostly repeat its neighbour's work.
  Size least_length() const { return max(halo, 1); }
};

Overlap overlap_of(const Convolution& conv, const Axis& axis) {
  if (conv.gives != Convolution::input) return {};
  const Size first = ceil_div(axis.before - span_of(axis), axis.stride);
  return {first, positive_part(ceil_div(axis.before, axis.stride) - first)};
}

/// What the blocks share out.
Size strides_in(const Convolution& conv, const Axis& axis) {
  return conv.gives == Convolution::input ? ceil_div(axis.size, axis.stride) : axis.positions;
}

/// Makes `axis` that of one block, with about `room` positions.
Cut cut_axis(const Convolution& conv, Axis& axis, const Size& room) {
  const Overlap overlap = overlap_of(conv, axis);
  const Size whole = strides_in(conv, axis);
  const Size count = parts_of(whole, max(room - overlap.halo, overlap.least_length()));
  const Size length = parts_of(whole, count);
  const Size step = length * axis.stride;

  Size start = 0;
  axis.positions = length + overlap.halo;
  if (conv.gives == Convolution::input) {
    axis.size = step;
    axis.before = axis.before - overlap.first * axis.stride;
  } else {
    axis.size = positive_part(step - axis.stride + (axis.taps - 1) * axis.dilation + 1);
    start = 0 - std::exchange(axis.before, 0);
  }
  return {.count = count,
          .input = {start, step, axis.size},
          .output = {overlap.first, length, axis.positions}};
}

}  // namespace

Blocks cut_into_blocks(const Convolution& conv, std::int64_t elements) {
  std::vector<Axis> axes{{.size = conv.images, .taps = 1, .positions = conv.images}};
  llvm::append_range(axes, conv.axes);
  Size patch = conv.input_channels;
  for (const Axis& axis : axes) patch = patch * axis.taps;

  // How many positions the axes that are yet to be cut can have, and how few.
  Size room = floor_div(elements, max((patch + conv.output_channels) * conv.groups, 1));
  Sizes least(axes.size());
  std::ranges::transform(axes, least.begin(), [&](const Axis& axis) {
    const Overlap overlap = overlap_of(conv, axis);
    return axis.positions == 1 ? 1 : max(2 * overlap.halo, 1);
  });

  Blocks blocks{{}, conv};
  for (std::size_t i = axes.size(); i-- > 0;) {
    Size own = room;
    for (const Size& outer : std::span(least).first(i)) own = floor_div(own, outer);
    Size most = axes[i].positions;
    if (most != 1 && (own - most).constant().value_or(-1) < 0) {
      most = strides_in(conv, axes[i]) + overlap_of(conv, axes[i]).halo;
      blocks.cuts.insert(blocks.cuts.begin(), cut_axis(conv, axes[i], own));
      blocks.cuts.front().axis = i;
    }
    room = floor_div(room, max(most, 1));
  }
  blocks.each.images = axes[0].positions;
  blocks.each.axes.assign(axes.begin() + 1, axes.end());
  return blocks;
}

}  // namespace jit::passes
