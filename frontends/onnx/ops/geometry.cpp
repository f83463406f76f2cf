#include "frontends/onnx/ops/geometry.h"

#include <algorithm>

#include "frontends/cpp/access.h"

namespace jit::onnx::detail {
namespace {

nn::Padding padding_of(const Node& node, int rank) {
  const Integers pads = list_of(node, "pads", 2 * rank, 0);
  const std::string rule =
      choice(node, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (rule != "NOTSET") {
    if (std::ranges::max(pads) > 0) fail("it has both pads and the auto_pad '{}'", rule);
    return rule == "VALID" ? "valid" : rule == "SAME_UPPER" ? "same" : "same_lower";
  }
  std::vector<nn::Padding::Sides> sides;
  sides.reserve(rank);
  for (int axis = 0; axis < rank; ++axis) sides.emplace_back(pads[axis], pads[rank + axis]);
  return sides;
}

Sizes sizes_in(const Shape& shape) {
  Sizes sizes(shape.size());
  std::ranges::transform(shape, sizes.begin(),
                         [](const Dim& each) { return jit::detail::size_of(each); });
  return sizes;
}

}  // namespace

Geometry::Geometry(const Node& node, int rank)
    : rank(rank),
      strides(list_of(node, "strides", rank, 1)),
      dilations(list_of(node, "dilations", rank, 1)),
      padding(padding_of(node, rank)) {}

jit::detail::Windows Geometry::windows(const Shape& taps, const Shape& sizes,
                                       bool rounds_up) const {
  jit::detail::Windows windows = jit::detail::make_windows(sizes_in(taps), strides, dilations);
  jit::detail::place(windows, sizes_in(sizes), padding, rounds_up);
  return windows;
}

int spatial_rank(const Tensor& x) {
  require_rank("X", x, 3);
  return x.ndim() - 2;
}

Integers list_of(const Node& node, std::string_view name, int count, std::int64_t least) {
  Integers list = node.get(name, Integers(count, least));
  if (std::ssize(list) != count)
    fail("'{}' must have {} items, got {}", name, count, describe(list));
  if (std::ranges::min(list) < least)
    fail("'{}' must be at least {}, got {}", name, least, describe(list));
  return list;
}

}  // namespace jit::onnx::detail
