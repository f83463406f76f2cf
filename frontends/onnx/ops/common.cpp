#include "frontends/onnx/ops/common.h"

#include <algorithm>
#include <numeric>

#include "frontends/cpp/op.h"

namespace jit::onnx::detail {

using jit::detail::assumptions;
using jit::detail::op_line;
using jit::detail::size_of;

void add_operators(Registry& registry) {
  for (const auto add_family :
       {add_activations, add_attention, add_convolutions, add_creation, add_elementwise,
        add_indexing, add_losses, add_matmuls, add_normalizations, add_pools, add_quantization,
        add_reductions, add_resizing, add_shapes, add_slicing})
    add_family(registry);
}

std::optional<std::int64_t> constant_of(const Dim& size) { return size_of(size).constant(); }

bool assume_equal(const Dim& a, const Dim& b) {
  return assumptions().require_equal(size_of(a), size_of(b), op_line());
}

bool assume_at_most(const Dim& a, const Dim& b) {
  return assumptions().require(size_of(b) - size_of(a), Relation::nonnegative, op_line());
}

std::string describe(const Shape& shape) {
  Sizes sizes;
  for (const Dim& size : shape) sizes.push_back(size_of(size));
  return jit::detail::describe(sizes);
}

void require_shape(std::string_view what, const Tensor& x, const Shape& shape) {
  if (!std::ranges::equal(x.shape(), shape, assume_equal))
    fail("'{}' must have shape {}, got {}", what, describe(shape), describe(x.shape()));
}

void require_rank(std::string_view what, const Tensor& x, int least, int most) {
  if (least <= x.ndim() && x.ndim() <= most) return;
  const std::string range = most == least       ? ""
                            : most == INT32_MAX ? " or more"
                                                : fmt::format(" to {}", most);
  fail("'{}' must have {}{} axes, got shape {}", what, least, range, describe(x.shape()));
}

int axis_in(std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank) fail("there is no axis {} among {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Integers axes_in(Integers axes, std::int64_t rank) {
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    *axis = axis_in(*axis, rank);
    if (std::find(axes.begin(), axis, *axis) != axis) fail("axis {} is named twice", *axis);
  }
  return axes;
}

Integers axes_from(int first, int rank) {
  Integers axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Shape sizes_of(const Tensor& x, int first, int last) {
  const Shape shape = x.shape();
  return std::vector(shape.begin() + first, shape.begin() + std::min(last, x.ndim()));
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dim product(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Dim(1), std::multiplies());
}

Tensor slice(const Tensor& x, int axis, const Slice& range) {
  return jit::detail::slice(x, axis_in(axis, x.ndim()), range, op_line());
}

Tensor along(const Tensor& vector, int axis, int rank) {
  return expand_dims(vector, axes_from(1, rank - axis));
}

Tensor scalar(std::string_view what, const Tensor& x) {
  if (!assume_equal(x.size(), 1))
    fail("'{}' must have one element, got shape {}", what, describe(x.shape()));
  return reshape(x, {});
}

Tensor widened(const Tensor& x) {
  return x.astype(is_half(x.dtype()) || x.dtype() == float32 ? float32 : float64);
}

Tensor truncated_quotient(const Tensor& a, const Tensor& b) {
  Tensor floored = floor_divide(a, b);
  if (!is_signed_integer(a.dtype())) return floored;
  return where((a % b != 0) & ((a ^ b) < 0), floored + 1, floored);
}

std::string choice(const Node& node, std::string_view name,
                   std::initializer_list<std::string_view> choices) {
  std::string chosen = node.get(name, std::string(*choices.begin()));
  if (std::ranges::find(choices, chosen) != choices.end()) return chosen;
  std::string listed;
  for (const std::string_view each : choices)
    listed += fmt::format("{}'{}'", listed.empty() ? "" : ", ", each);
  refuse("{} '{}' is not supported, only {}", name, chosen, listed);
}

std::optional<Integers> moved_list(const Node& node, std::string_view name, int since, int input) {
  if (node.opset() < since) return node.find<Integers>(name);
  return node.has_input(input) ? std::optional(node.integers(input)) : std::nullopt;
}

}  // namespace jit::onnx::detail
