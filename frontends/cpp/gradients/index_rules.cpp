// The gradients of the ops that move elements: each goes back to where it came from.

#include "frontends/cpp/gradients/rules.h"
#include "frontends/cpp/op.h"
#include "ir/index_map.h"
#include "ir/overlap_add.h"

namespace jit::detail {
namespace {

Tensor zeros_of(const Sizes& shape, DType dtype) {
  return Access::make(Trace::current()->constant({dtype, 0}, shape));
}

Tensor laid_over(const Tensor& x, const Tensor& fill, const Sizes& before) {
  Trace& trace = *Trace::current();
  return Access::make(trace.pad(trace.lift(x), trace.lift(fill), before));
}

/// Amid zeros. What falls outside `shape` is cut off.
Tensor placed(const Tensor& x, const Sizes& shape, const Sizes& before) {
  if (shape_of(x) == shape && before == Sizes(shape.size(), 0)) return x;
  return laid_over(x, zeros_of(shape, x.dtype()), before);
}

Tensor scattered(const Tensor& base, int axis, const Tensor& positions, const Tensor& updates,
                 bool adds) {
  Trace& trace = *Trace::current();
  return Access::make(
      trace.scatter(trace.lift(base), axis, trace.lift(positions), trace.lift(updates), adds));
}

/// What lies where a scatter at `positions` would write.
Tensor gathered(const Tensor& x, int axis, const Tensor& positions) {
  Trace& trace = *Trace::current();
  Sizes indices = identity_map(x.ndim());
  indices[axis] = 0;
  return Access::make(trace.gather(trace.lift(x), indices, axis, trace.lift(positions)));
}

}  // namespace

Tensor view_gradient(const Sizes& source, const Sizes& indices, const Tensor& g) {
  Trace& trace = *Trace::current();
  // Its type may still name symbols that have since been found equal to others.
  const Traced resolved = trace.view(trace.lift(g), identity_map(g.ndim()), shape_of(g));
  return Access::make(trace.wrap(ir::overlap_add(trace.builder(), trace.location(),
                                                 Trace::value_of(resolved), indices, source)));
}

Tensor pad_gradient(const Applied& op, const Sizes& before, std::size_t operand, const Tensor& g) {
  const Sizes window = shape_of(op.in[0]);
  if (operand == 1) return laid_over(zeros_of(window, g.dtype()), g, before);

  const Sizes whole = shape_of(g);
  Sizes indices = identity_map(window.size());
  Sizes back(window.size());
  bool is_inside = true;
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    indices[axis] = indices[axis] + before[axis];
    back[axis] = 0 - before[axis];
    is_inside = is_inside && ir::stays_within(indices[axis], whole[axis], window);
  }
  return is_inside ? view(g, indices, window, op_line()) : placed(g, window, back);
}

Tensor gather_gradient(const Applied& op, const Sizes& indices, int axis, const Tensor& g) {
  // A gather is a view that leaves `axis` whole, and then a lookup. The result's axes that the view
  // does not walk all run over lookups, so they merge into the one axis of a scatter.
  const Sizes source = shape_of(op.in[0]);
  const Sizes shape = shape_of(g);
  AxisList order;
  std::ptrdiff_t place = 0;
  for (int i = 0; const Size& index : ir::canonical(indices, shape)) {
    if (i++ == axis) place = std::ssize(order);
    for (const std::int64_t followed : ir::indices_in({index})) {
      if (!contains(order, followed)) order.push_back(followed);
    }
  }
  AxisList lookups;
  Sizes viewed{source[axis]};
  Sizes renumbered(shape.size(), 0);
  Size count = 1;
  for (std::int64_t own = 0; own < std::ssize(shape); ++own) {
    if (contains(order, own)) continue;
    lookups.push_back(own);
    count = count * shape[own];
  }
  for (int i = 0; i < std::ssize(order); ++i) {
    const int position = i < place ? i : i + 1;
    viewed.insert(viewed.begin() + position, shape[order[i]]);
    renumbered[order[i]] = Size::index(position);
  }
  order.insert(order.begin() + place, lookups.begin(), lookups.end());
  Sizes merged = viewed;
  merged[place] = count;
  const auto arranged = [&](const Tensor& x) {
    return reshape(permute_dims(x, order), dims_of(merged));
  };

  const Tensor updates = arranged(widened(g));
  const Tensor sums = scattered(zeros_of(viewed, updates.dtype()), static_cast<int>(place),
                                arranged(op.in[1]), updates, true);
  Sizes view_indices = ir::compose(indices, renumbered);
  view_indices[axis] = Size::index(static_cast<int>(place));
  return view_gradient(source, view_indices, sums);
}

Tensor scatter_gradient(const Applied& op, int axis, bool adds, std::size_t operand,
                        const Tensor& g) {
  const Tensor& positions = op.in[1];
  const Sizes shape = shape_of(positions);
  if (operand == 0)
    return adds ? g : scattered(g, axis, positions, zeros_of(shape, g.dtype()), false);
  if (adds) return gathered(g, axis, positions);

  const Tensor turn = iota(Size::index(axis), shape);
  const Tensor winners = scattered(zeros_of(shape_of(g), int64), axis, positions, turn, false);
  return where(gathered(winners, axis, positions) == turn, gathered(g, axis, positions), 0);
}

}  // namespace jit::detail
