#include <algorithm>

#include <fmt/format.h>
#include <jit/reduction.h>

#include "numerics/graph/moves.h"
#include "numerics/reference/reduction.h"

namespace jit::test {
namespace {

int reduce(Draft& draft, int node, const AxisList& axes, bool keepdims) {
  // Mostly the kinds that are exact on whole numbers, and so need not be outputs to be checked.
  const Reduction reduction =
      draft.random.one_in(3) ? draft.random.pick(all_reductions())
                             : reduction_named(draft.random.pick({"sum", "sum", "max", "min"}));
  const std::string_view name = reduction.name;
  const bool is_all = std::ssize(axes) == draft.rank(node) && draft.random.one_in(2);
  const Axes spelling = is_all ? Axes() : Axes(draft.spelled(axes, draft.rank(node)));
  return draft.graph.add(
      {fmt::format("{} on ({}){}", name, fmt::join(axes, ", "), keepdims ? " kept" : ""),
       {node},
       [=, apply = reduction.apply](const Tensors& x) { return apply(x[0], spelling, keepdims); },
       [=](const Arrays& x) { return reduced(name, x[0], axes, keepdims); },
       depends_on_order(name)});
}

/// Without `keepdims`, a result lines up with its source if only leading axes were reduced.
int reduce_for_broadcast(Draft& draft, int node, const AxisList& axes) {
  const bool are_leading = std::ranges::max(axes) == std::ssize(axes) - 1;
  return reduce(draft, node, axes, !are_leading || draft.random.one_in(2));
}

}  // namespace

void add_reduction(Draft& draft) {
  const int node = summable(draft, draft.pick_tensor(1));
  reduce(draft, node, draft.pick_axes(node), draft.random.one_in(3));
}

void add_normalisation(Draft& draft) {
  int node = summable(draft, draft.pick_tensor(1));
  const AxisList axes = draft.pick_axes(node);
  for (auto passes = draft.random.between(1, 3); passes > 0; --passes) {
    int summary = reduce_for_broadcast(draft, node, axes);
    if (draft.random.one_in(3)) {
      summary = combine(draft, summary, reduce_for_broadcast(draft, node, axes));
    }
    node = combine(draft, node, summary);
  }
}

void add_crossing(Draft& draft) {
  const int node = summable(draft, draft.pick_tensor(2));
  const bool keepdims = !draft.random.one_in(4);
  const int first = reduce(draft, node, draft.pick_axes(node), keepdims);
  const int both = combine(draft, first, reduce(draft, node, draft.pick_axes(node), keepdims));
  if (draft.random.one_in(2)) combine(draft, node, both);
}

void add_cumulative_sum(Draft& draft) {
  const int node = summable(draft, draft.pick_tensor(1));
  const int axis = draft.pick_axis(node);
  const int spelling = draft.spelled(axis, draft.rank(node));
  const bool initial = draft.random.one_in(4);
  Widths widths(draft.rank(node));
  widths[axis].first = initial ? 1 : 0;
  draft.graph.add({fmt::format("cumulative_sum on {}{}", axis, initial ? " from 0" : ""),
                   {node},
                   [=](const Tensors& x) { return cumulative_sum(x[0], spelling, {}, initial); },
                   [=](const Arrays& x) { return accumulated(padded(x[0], widths, 0), axis); },
                   true});
}

}  // namespace jit::test
