// The operators whose indices are tensors.

#include <cmath>

#include "frontends/cpp/op.h"
#include "frontends/onnx/ops/common.h"

namespace jit::onnx::detail {
namespace {

int axis_of(const Node& node, std::int64_t otherwise) {
  return axis_in(node.get("axis", otherwise), node.input(0).ndim());
}

Outputs gathered(const Node& node) {
  const int axis = axis_of(node, 0);
  // One known index makes a view, which needs no check as it runs.
  const Known* index = node.value(1).known();
  if (index != nullptr && index->shape.empty())
    return moveaxis(node.input(0), axis, 0)[index->integers[0]];
  return take(node.input(0), node.input(1), axis);
}

/// On every axis but `axis`, indices reach only as far as their own shape does.
void require_within(const Tensor& indices, const Tensor& x, int axis) {
  require_rank("indices", indices, x.ndim(), x.ndim());
  for (int other = 0; other < x.ndim(); ++other) {
    const Dim reach = indices.shape()[other];
    if (other == axis || assume_equal(reach, x.shape()[other])) continue;
    if (!assume_at_most(reach, x.shape()[other])) {
      fail("indices of shape {} are longer on axis {} than data of shape {}",
           describe(indices.shape()), other, describe(x.shape()));
    }
  }
}

/// The first axis but `axis` that `indices` covers only in part.
std::optional<int> partly_covered(const Tensor& x, const Tensor& indices, int axis, int first = 0) {
  for (int other = first; other < x.ndim(); ++other) {
    if (other != axis && !assume_equal(indices.shape()[other], x.shape()[other])) return other;
  }
  return std::nullopt;
}

Outputs gathered_elements(const Node& node) {
  Tensor x = node.input(0);
  const Tensor indices = node.input(1);
  const int axis = axis_of(node, 0);
  require_within(indices, x, axis);
  for (int first = 0; const auto part = partly_covered(x, indices, axis, first); first = *part + 1)
    x = slice(x, *part, {{}, indices.shape()[*part]});
  return take_along_axis(x, indices, axis);
}

using Scatter = decltype(&scatter);

Scatter scatter_for(const Node& node) {
  return choice(node, "reduction", {"none", "add"}) == "add" ? scatter_add : scatter;
}

Tensor scatter_into(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis,
                    Scatter put, int first = 0) {
  const std::optional<int> part = partly_covered(x, indices, axis, first);
  if (!part) return put(x, indices, updates, axis);
  const std::vector<Tensor> sides = split(x, {indices.shape()[*part]}, *part);
  return concat({scatter_into(sides[0], indices, updates, axis, put, *part + 1), sides[1]}, *part);
}

Outputs scattered_elements(const Node& node) {
  const Tensor indices = node.input(1);
  const int axis = axis_of(node, 0);
  require_within(indices, node.input(0), axis);
  require_shape("updates", node.input(2), indices.shape());
  return scatter_into(node.input(0), indices, node.input(2), axis, scatter_for(node));
}

/// Tuples of indices, as rows of the data with the axes that they name made one.
struct Rows {
  Tensor table;
  Tensor numbers;
};

/// Wraps each index, and checks it against its own axis. A wrong one is reported only for that.
Tensor checked(const Tensor& indices, const Dim& length) {
  return clip(jit::detail::positions_of(indices, jit::detail::size_of(length)), 0, length - 1);
}

Rows rows_of(const Tensor& x, const Tensor& tuples, std::int64_t batch_axes) {
  require_rank("indices", tuples, 1);
  const std::int64_t width = tuples.shape()[-1].value();
  if (batch_axes < 0 || batch_axes >= tuples.ndim() || width > x.ndim() - batch_axes) {
    fail("indices of shape {} do not fit data of shape {} with {} batch axes",
         describe(tuples.shape()), describe(x.shape()), batch_axes);
  }
  const int rank = tuples.ndim() - 1;
  const int named = static_cast<int>(batch_axes + width);
  Tensor numbers = zeros(sizes_of(tuples, 0, rank), int64);
  for (int axis = 0; axis < named; ++axis) {
    const Dim length = x.shape()[axis];
    if (axis < batch_axes && !assume_equal(tuples.shape()[axis], length)) {
      fail("shapes {} and {} differ on batch axis {}", describe(x.shape()),
           describe(tuples.shape()), axis);
    }
    numbers = numbers * length + (axis < batch_axes
                                      ? along(arange(length), axis, rank)
                                      : checked(tuples[{ellipsis, axis - batch_axes}], length));
  }
  return {reshape(x, joined({product(sizes_of(x, 0, named))}, sizes_of(x, named))), numbers};
}

Outputs gathered_tuples(const Node& node) {
  const auto [table, numbers] =
      rows_of(node.input(0), node.input(1), node.get<std::int64_t>("batch_dims", 0));
  return take(table, numbers, 0);
}

Outputs scattered_tuples(const Node& node) {
  const auto [table, numbers] = rows_of(node.input(0), node.input(1), 0);
  const Shape row = sizes_of(table, 1);
  require_shape("updates", node.input(2), joined(numbers.shape(), row));
  const Tensor updates = reshape(node.input(2), joined({numbers.size()}, row));
  return reshape(scatter_for(node)(table, reshape(numbers, {numbers.size()}), updates, 0),
                 node.value(0).shape());
}

/// Writes each batch's update into a cache, from a position of its own on.
Outputs updated_cache(const Node& node) {
  const Tensor cache = node.input(0);
  const Tensor update = node.input(1);
  const int rank = cache.ndim();
  const int axis = axis_of(node, -2);
  if (axis == 0) fail("axis 0 is the batch");
  require_rank("update", update, rank, rank);
  Shape shape = cache.shape();
  const Dim capacity = std::exchange(shape[axis], update.shape()[axis]);
  require_shape("update", update, shape);
  if (!assume_at_most(shape[axis], capacity))
    fail("an update of shape {} exceeds a cache of {}", describe(shape), describe(cache.shape()));

  const Tensor starts = node.has_input(2) ? node.input(2) : zeros({shape[0]}, int64);
  require_shape("write_indices", starts, {shape[0]});
  Tensor positions = along(starts, 0, rank) + along(arange(shape[axis]), axis, rank);
  if (choice(node, "mode", {"linear", "circular"}) == "circular") positions %= capacity;
  return scatter(cache, positions, update, axis);
}

Outputs reversed_sequences(const Node& node) {
  const Tensor x = node.input(0);
  require_rank("input", x, 2);
  const int batch = axis_in(node.get<std::int64_t>("batch_axis", 1), 2);
  const int time = axis_in(node.get<std::int64_t>("time_axis", 0), 2);
  if (batch == time) fail("batch_axis and time_axis are both {}", batch);
  require_shape("sequence_lens", node.input(1), {x.shape()[batch]});
  const Tensor length = along(node.input(1), batch, x.ndim());
  const Tensor step = along(arange(x.shape()[time]), time, x.ndim());
  const Tensor source = where(step < length, length - 1 - step, step);
  return take_along_axis(x, expand_dims(source, axes_from(0, x.ndim() - source.ndim())), time);
}

Dim depth_of(const Node& node) {
  if (!is_float(node.value(1).dtype())) return node.size(1);
  const double depth = node.real(1);
  if (!(std::abs(depth) < 0x1p60)) fail("the depth cannot be {}", depth);
  return static_cast<std::int64_t>(depth);
}

/// An index that is out of range turns nothing on.
Outputs one_hot_values(const Node& node) {
  const Dim depth = depth_of(node);
  if (depth < 0) fail("the depth cannot be negative");
  const Tensor values = node.input(2);
  require_shape("values", values, {2});
  const int rank = node.input(0).ndim() + 1;
  const int axis = axis_in(node.get<std::int64_t>("axis", -1), rank);
  Tensor indices = expand_dims(node.input(0).astype(int64), axis);
  if (node.opset() >= 11) indices = where(indices < 0, indices + depth, indices);
  return where(indices == along(arange(depth), axis, rank), values[1], values[0]);
}

Outputs triangle(const Node& node) {
  const Tensor x = node.input(0);
  require_rank("input", x, 2);
  const Tensor k = node.has_input(1) ? scalar("k", node.input(1)) : 0;
  const Tensor diagonal = arange(x.shape()[-1]) - expand_dims(arange(x.shape()[-2]), 1);
  return where(node.get("upper", true) ? diagonal >= k : diagonal <= k, x, false);
}

}  // namespace

void add_indexing(Registry& registry) {
  registry.add("Gather", gathered);
  registry.add("GatherElements", gathered_elements);
  registry.add("GatherND", gathered_tuples);
  registry.add("OneHot", one_hot_values);
  registry.add("ReverseSequence", reversed_sequences);
  registry.add("Scatter", {.last = 10}, scattered_elements);
  registry.add("ScatterElements", scattered_elements);
  registry.add("ScatterND", scattered_tuples);
  registry.add("TensorScatter", updated_cache);
  registry.add("Trilu", triangle);
}

}  // namespace jit::onnx::detail
