#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <jit/tensor.h>
#include <jit/window.h>

#include "base/size.h"

// The geometry that convolutions and pools share.

namespace jit::detail {

/// Along one axis, tap j of position p lies at `p * stride + j * dilation - before`.
struct Window {
  Size taps;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  Size before = 0;
  Size after = 0;
  Size positions = 0;
  bool rounds_up = false;

  /// From the first tap to the last.
  Size reach() const { return (taps - 1) * dilation + 1; }
  /// A bound on how far the taps go past the end of an axis of that size.
  Size overhang(const Size& size) const;
};

using Windows = std::vector<Window>;

/// A value for each of `rank` axes, none of which may be below `least`.
std::vector<std::int64_t> per_axis(std::string_view name, const nn::PerAxis& given,
                                   std::size_t rank, std::int64_t least);

/// Windows that are yet to be placed.
Windows make_windows(const Sizes& taps, const nn::PerAxis& stride, const nn::PerAxis& dilation);
/// Sets `before` and `after`. `lacking[i]` is what the rule "same" has to add on that axis.
void set_padding(Windows& windows, const nn::Padding& padding, const Sizes& lacking);
/// Pads axes of these sizes and counts the positions. It fails if a window does not fit. With
/// `rounds_up` a last window may overhang, provided that it starts before the padding behind.
void place(Windows& windows, const Sizes& sizes, const nn::Padding& padding,
           bool rounds_up = false);

/// [..., spatial axes...] as [..., positions..., taps...], which copies nothing. Taps outside `x`
/// give the number `fill`.
Tensor windows_of(const Tensor& x, const Windows& windows, const Tensor& fill);

/// Fails unless `x` is [batch, channels, `rank` axes], or that without the batch.
void check_is_image(const Tensor& x, std::size_t rank);

/// For the parameters of an op.
std::string spell(const nn::PerAxis& given);
std::string spell(const nn::Padding& padding);

}  // namespace jit::detail
