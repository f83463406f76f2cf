// The ops whose indices are tensors.

#include "frontends/cpp/axes.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"

namespace jit {

using namespace detail;

namespace {

using Operands = std::span<const Tensor>;

/// Broadcasts `x` to `shape`, with its axes from `first` on.
Tensor laid_from(int first, const Tensor& x, const Sizes& shape) {
  Sizes indices = identity_map(first + x.ndim());
  indices.erase(indices.begin(), indices.begin() + first);
  return view(x, indices, shape, op_line());
}

Tensor gather(Trace& trace, const Tensor& x, Sizes indices, int axis, const Tensor& positions) {
  indices[axis] = 0;
  sizes_of(positions.shape());  // fails if it overflows
  return Access::make(trace.gather(trace.lift(x), indices, axis, trace.lift(positions)));
}

/// `take`, with positions that need no check.
Tensor take_positions(Trace& trace, const Tensor& x, const Tensor& positions, int axis) {
  Sizes shape = shape_of(x);
  const Sizes taken = shape_of(positions);
  Sizes indices = identity_map(shape.size());
  for (int later = axis + 1; later < std::ssize(shape); ++later)
    indices[later] = Size::index(later + positions.ndim() - 1);
  shape.insert(shape.erase(shape.begin() + axis), taken.begin(), taken.end());
  return gather(trace, x, indices, axis, laid_from(axis, positions, shape));
}

Tensor fitted(std::string_view what, const Tensor& x, const Sizes& shape, const Tensor& base,
              int axis) {
  try {
    return broadcast_to(x, dims_of(shape));
  } catch (const Failure& failure) {
    fail("for axis {} of shape {}, the {}' {}", axis, describe(shape_of(base)), what,
         failure.what());
  }
}

Tensor scatter_along(Trace& trace, const Tensor& base, const Tensor& indices, const Tensor& updates,
                     int axis, bool adds) {
  Sizes shape = shape_of(base);
  const DType dtype = base.dtype();
  if (kind_of(updates.dtype()) > kind_of(dtype))
    fail("updates of {} do not fit a tensor of {}; cast them with astype", updates.dtype(), dtype);
  if (indices.ndim() > 1 && indices.ndim() != base.ndim()) {
    fail("indices of shape {} need one axis, or as many as shape {}", describe(shape_of(indices)),
         describe(shape));
  }
  Tensor positions = positions_of(indices, shape[axis]);
  if (indices.ndim() > 1) {
    shape[axis] = shape_of(indices)[axis];
    positions = fitted("indices", positions, shape, base, axis);
  } else {
    shape[axis] = product(shape_of(indices));
    positions = laid_from(axis, positions, shape);
  }
  const DType wide = adds ? working_dtype(dtype) : dtype;
  const Tensor values = fitted("updates", updates.astype(wide), shape, base, axis);
  const Traced result = trace.scatter(trace.lift(base.astype(wide)), axis, trace.lift(positions),
                                      trace.lift(values), adds);
  return Access::make(trace.cast(result, dtype));
}

Tensor scatter_op(std::string_view name, const Operand& x, const Operand& indices,
                  const Operand& updates, std::optional<Axis> axis, bool adds) {
  return as_op(name, x, [&](const Tensor& base, const Sizes& shape) {
    const int along = axis_in(axis, shape);
    return run_formula({name, op_line(), std::to_string(along)},
                       {base, Access::tensor(indices), Access::tensor(updates)},
                       [&](Trace& trace, Operands in) {
                         return scatter_along(trace, in[0], in[1], in[2], along, adds);
                       });
  });
}

/// As a gather, neither the shift nor the size needs a guard.
/// `shift` is `amount` as a tensor. Where all is static, two slices spare the gather.
Tensor roll_along(Trace& trace, const Tensor& x, const Dim& amount, const Tensor& shift, int axis) {
  const Dim size = x.shape()[axis];
  const std::optional<std::int64_t> length = size_of(size).constant();
  if (const std::optional<std::int64_t> steps = size_of(amount).constant(); steps && length > 1) {
    const Shape cut{(*length - *steps % *length) % *length};
    const std::vector<Tensor> parts = split(x, cut, axis);
    return concat({parts[1], parts[0]}, axis);
  }
  const Tensor moved = iota(Size::index(0), {size_of(size)}) - shift % size;
  return take_positions(trace, x, where(moved < 0, moved + size, moved), axis);
}

}  // namespace

Tensor take(const Operand& x, const Operand& indices, std::optional<Axis> axis) {
  return as_op("take", x, [&](const Tensor& source, const Sizes& shape) {
    const int along = axis ? axis_in(*axis, shape) : 0;
    return run_formula({"take", op_line(), std::to_string(along)},
                       {axis ? source : reshape(source, {-1}), Access::tensor(indices)},
                       [&](Trace& trace, Operands in) {
                         const Tensor positions = positions_of(in[1], shape_of(in[0])[along]);
                         return take_positions(trace, in[0], positions, along);
                       });
  });
}

Tensor take_along_axis(const Operand& x, const Operand& indices, Axis axis) {
  const Op op{"take_along_axis", Access::where(x), std::to_string(axis.value)};
  return run_formula(
      op, {Access::tensor(x), Access::tensor(indices)}, [&](Trace& trace, Operands in) {
        Sizes others = shape_of(in[0]);
        const int along = axis_in(axis, others);
        const Tensor positions = positions_of(in[1], std::exchange(others[along], 1));
        Sizes shape = shape_of(in[1]);
        if (shape.size() != others.size() ||
            !broadcast_with(trace.sizes(), shape, others, op_line())) {
          fail(
              "shape {} and indices of shape {} need as many axes, which broadcast on all but axis "
              "{}",
              describe(shape_of(in[0])), describe(shape_of(in[1])), along);
        }
        return gather(trace, in[0], broadcast_map(trace.sizes(), others, shape, op_line()), along,
                      broadcast_to(positions, dims_of(shape)));
      });
}

Tensor scatter(const Operand& x, const Operand& indices, const Operand& updates,
               std::optional<Axis> axis) {
  return scatter_op("scatter", x, indices, updates, axis, false);
}

Tensor scatter_add(const Operand& x, const Operand& indices, const Operand& updates,
                   std::optional<Axis> axis) {
  return scatter_op("scatter_add", x, indices, updates, axis, true);
}

Tensor one_hot(const Operand& indices, const Dim& classes, DType dtype) {
  return as_op("one_hot", Access::where(indices), [&] {
    if (!assumptions().require(size_of(classes), Relation::nonnegative, op_line()))
      fail("the number of classes cannot be negative, got {}",
           assumptions().hint(size_of(classes)));
    return run_with_shapes(
        {"one_hot", op_line(), to_string(dtype)}, {Shape{classes}}, {Access::tensor(indices)},
        [&](Trace& trace, auto shapes, auto in) {
          const Tensor positions = positions_of(Access::make(in[0]), shapes[0][0]);
          const Tensor is_hot = expand_dims(positions, -1) == iota(Size::index(0), shapes[0]);
          return trace.lift(is_hot.astype(dtype));
        });
  });
}

Tensor roll(const Operand& x, const Dims& shifts, const Axes& axes) {
  return as_op("roll", x, [&](const Tensor& source, const Sizes& shape) {
    if (!Access::list(axes)) return reshape(roll(reshape(source, {-1}), shifts, 0), source.shape());
    const AxisList along = axes_in(axes, shape);
    const Shape& amounts = shifts.values;
    if (amounts.size() != 1 && amounts.size() != along.size())
      fail("{} shifts for the axes {}", amounts.size(), spell(along));
    std::vector<Tensor> operands{source};
    operands.insert(operands.end(), amounts.begin(), amounts.end());
    return run_formula({"roll", op_line(), spell(along)}, operands, [&](Trace& trace, Operands in) {
      Tensor result = in[0];
      for (std::size_t i = 0; i < along.size(); ++i) {
        const std::size_t own = i % amounts.size();
        result = roll_along(trace, result, amounts[own], in[1 + own], static_cast<int>(along[i]));
      }
      return result;
    });
  });
}

}  // namespace jit
