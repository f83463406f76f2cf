// Reshaping, and the repetitions, which are a broadcast and then a reshape.

#include "frontends/cpp/axes.h"
#include "frontends/cpp/op.h"
#include "ir/index_map.h"

namespace jit {

using namespace detail;

namespace {

/// `n - n / 2` as `(n + 1) / 2`. Naming n twice, a pyramid of such sizes would double at each
/// level.
Size shortest(const Size& size) {
  Size best = size;
  for (const auto& [factors, coefficient] : size.terms()) {
    const Sizes& operands = factors[0].operands;
    if (coefficient != -1 || factors.size() != 1 || operands.size() != 2 || !operands[1].constant())
      continue;
    const Size joined =
        ceil_div((size + Size(factors[0])) * operands[1] - operands[0], operands[1]);
    if (to_string(joined).size() < to_string(best).size()) best = joined;
  }
  return best;
}

/// `wanted`, with its -1 worked out.
Sizes resolve_shape(const Shape& wanted, const Sizes& from) {
  Sizes to;
  for (const Dim& dim : wanted) to.push_back(size_of(dim));
  const auto refuse = [&, asked = to](std::string_view cause) {
    fail("cannot turn shape {} into {}: {}", describe(from), describe(asked), cause);
  };
  Size* open = nullptr;
  for (Size& size : to) {
    if (size == -1) {
      if (open != nullptr) refuse("only one size can be -1");
      open = &(size = 1);
    }
    if (!assumptions().require(size, Relation::nonnegative, op_line()))
      refuse("a size is negative");
  }

  const Size count = product(from);
  if (open != nullptr) {
    const Size others = product(to);
    const auto [quotient, rest] = long_division(count, others);
    const bool is_exact = others != 0 && rest == 0;
    if (!is_exact && !assumptions().decide(others, Relation::nonzero, op_line()))
      refuse("beside a 0, the -1 could be any size");
    *open = is_exact ? shortest(quotient) : floor_div(count, others);
  }
  if (!assumptions().require_even(count, product(to), op_line()))
    refuse("the number of elements would change");
  return sizes_of(dims_of(to));
}

/// The strides that show the same memory in the shape `to`, if there are any.
std::optional<runtime::Extents> strides_for(const runtime::Array& array, const Sizes& to) {
  const Sizes map = ir::reshape_map({array.shape.begin(), array.shape.end()}, to);
  const std::optional<ir::Affine> affine =
      ir::as_affine(ir::offset_of(map, {array.strides.begin(), array.strides.end()}), to.size());
  if (!affine) return std::nullopt;
  runtime::Extents strides;
  for (const Size& stride : affine->strides) strides.push_back(stride.constant().value());
  return strides;
}

Tensor reshape_array(runtime::Array array, const Sizes& to) {
  const std::optional<runtime::Extents> strides =
      array.is_dense() ? std::nullopt : strides_for(array, to);
  if (!array.is_dense() && !strides) array = dense_copy(array);
  array.shape = extents_of(dims_of(to), op_line());
  if (strides) array.set_strides(*strides);
  return Access::make(std::move(array));
}

/// Gives each axis a neighbour of size `counts[axis]` that repeats it, and merges the two.
Tensor repeated(const Tensor& x, const Sizes& counts, bool is_each_element) {
  const Sizes shape = shape_of(x);
  const std::size_t added = counts.size() - shape.size();
  Sizes indices;
  Sizes spread(counts.begin(), counts.begin() + static_cast<std::ptrdiff_t>(added));
  Sizes merged = spread;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Size& count = counts[added + axis];
    if (count != 1 && !is_each_element) spread.push_back(count);
    indices.push_back(Size::index(static_cast<int>(spread.size())));
    spread.push_back(shape[axis]);
    if (count != 1 && is_each_element) spread.push_back(count);
    merged.push_back(shape[axis] * count);
  }
  sizes_of(dims_of(merged));  // fails if it overflows
  return reshape(view(x, indices, spread, op_line()), dims_of(merged));
}

Size count_from(const Dim& dim) {
  Size count = size_of(dim);
  if (!assumptions().require(count, Relation::nonnegative, op_line()))
    fail("a count cannot be negative, got {}", assumptions().hint(count));
  return count;
}

}  // namespace

Tensor reshape(const Operand& x, const Shape& shape) {
  return as_op("reshape", x, [&](const Tensor& source, const Sizes& from) {
    const Sizes to = resolve_shape(shape, from);
    if (Trace::current() == nullptr) return reshape_array(array_of(asarray(source)), to);
    return run_op({"reshape", op_line()}, {source}, [&](Trace& trace, auto in) {
      const Traced firm = trace.cast(in[0], source.dtype());
      return from == to ? firm : trace.reshape(firm, to);
    });
  });
}

Tensor Tensor::reshape(const Shape& shape, SourceLine where) const {
  return jit::reshape({*this, where}, shape);
}

Tensor tile(const Operand& x, const Dims& repetitions) {
  return as_op("tile", x, [&](const Tensor& source, const Sizes& shape) {
    Sizes counts(shape.size() - std::min(shape.size(), repetitions.values.size()), 1);
    for (const Dim& count : repetitions.values) counts.push_back(count_from(count));
    return repeated(source, counts, false);
  });
}

Tensor repeat(const Operand& x, const Dim& count, std::optional<Axis> axis) {
  return as_op("repeat", x, [&](const Tensor& source, const Sizes& shape) {
    if (!axis) return repeated(reshape(source, {-1}), {count_from(count)}, true);
    Sizes counts(shape.size(), 1);
    counts[axis_in(*axis, shape)] = count_from(count);
    return repeated(source, counts, true);
  });
}

}  // namespace jit
