#pragma once

#include <array>

#include <jit/window.h>

#include "frontends/cpp/windows.h"
#include "frontends/onnx/ops/common.h"

namespace jit::onnx::detail {

/// The attributes by which convolutions and pools move a window over `rank` spatial axes.
struct Geometry {
  Geometry(const Node& node, int rank);

  /// Of this many taps, over axes of these sizes.
  jit::detail::Windows windows(const Shape& taps, const Shape& sizes, bool rounds_up = false) const;

  /// The one of a library's three ops that is for this rank.
  template <class Op>
  Op* among(Op* in_1d, Op* in_2d, Op* in_3d) const {
    if (rank > 3) refuse("{} spatial axes are not supported, only 1 to 3", rank);
    return std::array{in_1d, in_2d, in_3d}.at(rank - 1);
  }

  int rank;
  Integers strides;
  Integers dilations;
  nn::Padding padding;
};

/// Of [batch, channels, spatial axes...]. It fails if there is none.
int spatial_rank(const Tensor& x);

/// An attribute with `count` items, none of which is below `least`. That is also their default.
Integers list_of(const Node& node, std::string_view name, int count, std::int64_t least);

/// By the attributes of Conv, which its quantized forms share.
Tensor convolved(const Node& node, const Tensor& x, const Tensor& w,
                 const std::optional<Tensor>& bias);

}  // namespace jit::onnx::detail
