// pad, concat and stack, which all lay one tensor over another.

#include <algorithm>

#include "frontends/cpp/axes.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"

namespace jit {

using namespace detail;

namespace {

// Outside a trace, each number of parts is a kernel of its own. More than these are copied singly.
constexpr std::size_t kMaxEagerParts = 4;

/// Fails unless the parts differ only on `axis`.
Sizes joined_shape(std::span<const Tensor> parts, int axis) {
  Sizes shape = shape_of(parts[0]);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Sizes own = shape_of(parts[i]);
    const Size length = shape[axis];
    if (own.size() == shape.size()) shape[axis] = own[axis];
    if (!assumptions().require_equal(shape, own, op_line())) {
      fail("tensor 0 has shape {} and tensor {} has {}, but they may differ only on axis {}",
           describe(shape_of(parts[0])), i, describe(own), axis);
    }
    shape[axis] = length + own[axis];
  }
  return sizes_of(dims_of(shape));
}

/// A balanced tree, so that an element passes through few pads.
Traced join(Trace& trace, std::span<const Traced> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  const Traced low = join(trace, parts.first(parts.size() / 2), axis);
  const Traced high = join(trace, parts.subspan(parts.size() / 2), axis);
  Sizes shape = *low.shape;
  const Sizes origin(shape.size(), 0);
  Sizes middle = origin;
  middle[axis] = shape[axis];
  shape[axis] = shape[axis] + (*high.shape)[axis];
  return trace.pad(low, trace.pad(high, trace.constant({low.dtype, 0}, shape), middle), origin);
}

Tensor copy_singly(std::span<const Tensor> parts, int axis) {
  const Device device = parts[0].device();
  const Tensor result = empty(dims_of(joined_shape(parts, axis)), common_dtype(parts), device);
  Dim start = 0;
  for (const Tensor& part : parts) {
    if (part.device() != device) {
      fail("mixed devices: tensor {} is on {}, and tensor 0 on {}; move it with .to(device)",
           &part - parts.data(), part.device(), device);
    }
    const Dim stop = start + part.shape()[axis];
    copy_into(array_of(slice(result, axis, {start, stop}, op_line())),
              array_of(asarray(part, result.dtype())));
    start = stop;
  }
  return result;
}

Tensor concat_along(const std::vector<Tensor>& tensors, int axis) {
  if (Trace::current() == nullptr && tensors.size() > kMaxEagerParts)
    return copy_singly(tensors, axis);
  const Op op{"concat", op_line(), std::to_string(axis)};
  return run_formula(op, tensors, [&](Trace& trace, std::span<const Tensor> in) {
    const Sizes shape = joined_shape(in, axis);
    const DType dtype = common_dtype(in);
    std::vector<Traced> parts;
    for (const Tensor& part : in) {
      if (shape_of(part)[axis] != 0) parts.push_back(trace.cast(trace.lift(part), dtype));
    }
    return Access::make(parts.empty() ? trace.constant({dtype, 0}, shape)
                                      : join(trace, parts, axis));
  });
}

}  // namespace

Tensor concat(const std::vector<Tensor>& tensors, std::optional<Axis> axis, SourceLine where) {
  return as_op("concat", where, [&] {
    if (tensors.empty()) fail("needs at least one tensor");
    if (axis) return concat_along(tensors, axis_in(*axis, shape_of(tensors[0])));
    std::vector<Tensor> flat = tensors;
    for (Tensor& tensor : flat) tensor = reshape(tensor, {-1});
    return concat_along(flat, 0);
  });
}

Tensor stack(const std::vector<Tensor>& tensors, Axis axis, SourceLine where) {
  return as_op("stack", where, [&] {
    if (tensors.empty()) fail("needs at least one tensor");
    const Sizes shape = shape_of(tensors[0]);
    const int along = axis_in(axis, shape, 1);
    const DType dtype = common_dtype(tensors);
    const auto placed =
        std::ranges::find(tensors, nullptr, [](const Tensor& tensor) { return as_number(tensor); });
    const Device device = (placed != tensors.end() ? *placed : tensors[0]).device();
    std::vector<Tensor> parts;
    for (const Tensor& tensor : tensors) {
      if (!assumptions().require_equal(shape, shape_of(tensor), where)) {
        fail("tensor 0 has shape {} and tensor {} has {}, but they must be equal", describe(shape),
             parts.size(), describe(shape_of(tensor)));
      }
      // A number takes the others' dtype, and so must not become a tensor before it is cast.
      const Tensor firm = as_number(tensor) != nullptr ? asarray(tensor, dtype, device)
                          : shape.empty()              ? asarray(tensor, dtype)
                                                       : tensor;
      parts.push_back(expand_dims(firm, along));
    }
    return concat_along(parts, along);
  });
}

Tensor pad(const Operand& x, const std::vector<std::pair<Dim, Dim>>& widths, const Operand& value) {
  return as_op("pad", x, [&](const Tensor& source, const Sizes& shape) {
    if (widths.size() != shape.size() && widths.size() != 1)
      fail("{} pairs of widths for shape {}", widths.size(), describe(shape));
    const Tensor& filler = Access::tensor(value);
    if (filler.ndim() != 0)
      fail("the value must have no axes, got shape {}", describe(shape_of(filler)));
    Shape starts;
    Shape result;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto& [before, after] = widths[axis % widths.size()];
      for (const Size& width : {size_of(before), size_of(after)}) {
        if (!assumptions().require(width, Relation::nonnegative, op_line()))
          fail("a width cannot be negative, got {} on axis {}", assumptions().hint(width), axis);
      }
      starts.push_back(before);
      result.push_back(before + dim_of(shape[axis], op_line()) + after);
    }
    return run_with_shapes({"pad", op_line()}, {starts, result}, {source, filler},
                           [&](Trace& trace, auto shapes, auto in) {
                             const DType dtype = source.dtype();
                             const Traced fill =
                                 broadcast(trace, trace.cast(in[1], dtype), shapes[1]);
                             return trace.pad(trace.cast(in[0], dtype), fill, shapes[0]);
                           });
  });
}

}  // namespace jit
