#include <algorithm>

#include <fmt/format.h>
#include <jit/elementwise.h>
#include <jit/indexing.h>
#include <jit/reduction.h>

#include "numerics/graph/moves.h"
#include "numerics/reference/elementwise.h"
#include "numerics/reference/lookup.h"
#include "numerics/reference/reduction.h"

namespace jit::test {
namespace {

/// Any value, brought into the range of an axis of `table`.
int computed_indices(Draft& draft, int value, int table, int axis) {
  const auto build = [=](const Tensors& x) { return astype(x[0], int64) % x[1].shape()[axis]; };
  const auto evaluate = [=](const Arrays& x) {
    return elementwise("remainder", {cast(x[0], int64), number_of(int64, x[1].shape[axis])});
  };
  return draft.graph.add(
      {fmt::format("modulo axis {} of the second:", axis), {value, table}, build, evaluate});
}

/// For `take_along_axis` and `scatter`: as many axes as `table`, and some of them broadcast.
int indices_along(Draft& draft, int table, int axis) {
  if (draft.random.one_in(5)) return computed_indices(draft, table, table, axis);
  if (draft.random.one_in(5)) {
    return draft.graph.add(
        {fmt::format("argmax on ({}) kept", axis),
         {table},
         [=](const Tensors& x) { return argmax(x[0], axis, true); },
         [=](const Arrays& x) { return reduced("argmax", x[0], {axis}, true); }});
  }
  Extents extents = draft.extents(table);
  for (Ints& sizes : extents) {
    if (draft.random.one_in(5)) sizes.assign(sizes.size(), 1);
  }
  if (!draft.random.one_in(3)) extents[axis] = draft.random.pick(draft.axes);
  return add_indices(draft, extents, draft.extents(table)[axis]);
}

}  // namespace

int add_indices(Draft& draft, const Extents& extents, const Ints& sizes) {
  const DType dtype = draft.random.pick({int64, int64, int32, int32, int8, uint8, uint64});
  Arrays values;
  for (int call = 0; call < draft.graph.calls(); ++call) {
    const Ints shape = shape_in(extents, call);
    if (size_of(shape) > draft.graph.most_elements()) throw Refused("the input is too large");
    const auto low = static_cast<std::int64_t>(std::max<Real>(-sizes[call], lowest(dtype)));
    const auto high = static_cast<std::int64_t>(std::min<Real>(sizes[call] - 1, highest(dtype)));
    if (high < low && size_of(shape) > 0) throw Refused("no index is in range");
    values.push_back(
        tabulate(dtype, shape, [&](const Ints&) { return draft.random.between(low, high); }));
  }
  return draft.add_input(std::move(values));
}

void add_take(Draft& draft) {
  const int table = draft.pick_tensor(1);
  const int axis = draft.pick_axis(table);
  const int spelling = draft.spelled(axis, draft.rank(table));
  Extents extents(draft.random.pick({0, 1, 1, 1, 2}));
  for (Ints& sizes : extents) sizes = draft.random.pick(draft.axes);
  const int indices = draft.random.one_in(4)
                          ? computed_indices(draft, draft.pick_tensor(), table, axis)
                          : add_indices(draft, extents, draft.extents(table)[axis]);
  draft.graph.add({fmt::format("take on {}", axis),
                   {table, indices},
                   [=](const Tensors& x) { return take(x[0], x[1], spelling); },
                   [=](const Arrays& x) { return Expected{taken(x[0], x[1], axis)}; }});
}

void add_take_along_axis(Draft& draft) {
  const int table = draft.pick_tensor(1);
  const int axis = draft.pick_axis(table);
  const int spelling = draft.spelled(axis, draft.rank(table));
  draft.graph.add({fmt::format("take_along_axis on {}", axis),
                   {table, indices_along(draft, table, axis)},
                   [=](const Tensors& x) { return take_along_axis(x[0], x[1], spelling); },
                   [=](const Arrays& x) { return Expected{taken_along(x[0], x[1], axis)}; }});
}

void add_scatter(Draft& draft) {
  const int base = draft.pick_tensor(1);
  const int axis = draft.pick_axis(base);
  const int spelling = draft.spelled(axis, draft.rank(base));
  Extents steps = draft.extents(base);
  const bool names_rows = draft.random.one_in(3);
  const int indices = names_rows ? add_indices(draft, {draft.random.pick(draft.axes)}, steps[axis])
                                 : indices_along(draft, base, axis);
  steps[axis] = draft.extents(indices)[names_rows ? 0 : axis];
  const int updates =
      operand_of(draft, draft.dtype(base), draft.random.one_in(6) ? Extents{} : steps);
  const bool adds = draft.random.one_in(2);
  const auto build = [=](const Tensors& x) {
    return adds ? scatter_add(x[0], x[1], x[2], spelling) : scatter(x[0], x[1], x[2], spelling);
  };
  draft.graph.add({fmt::format("{} on {}", adds ? "scatter_add" : "scatter", axis),
                   {base, indices, updates},
                   build,
                   [=](const Arrays& x) { return scattered(x[0], x[1], x[2], axis, adds); },
                   adds});
}

void add_one_hot(Draft& draft) {
  const int model = draft.pick_tensor(1);
  const DType dtype = draft.pick_dtype();
  Extents extents = draft.extents(model);
  const Ints classes = extents.back();
  extents.pop_back();
  draft.graph.add(
      {"one_hot along the last axis of the second:",
       {add_indices(draft, extents, classes), model},
       [=](const Tensors& x) { return one_hot(x[0], x[1].shape().back(), dtype); },
       [=](const Arrays& x) { return Expected{one_hot_of(x[0], x[1].shape.back(), dtype)}; }});
}

}  // namespace jit::test
