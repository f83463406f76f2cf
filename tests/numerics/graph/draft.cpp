#include "numerics/graph/draft.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace jit::test {
namespace {

/// Axes in any order, with gaps and reversed, at any offset from an aligned address.
Layout random_layout(Random& random, const Ints& shape) {
  std::vector<int> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (order.size() > 1 && random.one_in(3)) {
    std::swap(order[0], order[random.between(1, std::ssize(order) - 1)]);
  }

  Layout layout{random.between(0, 3), Ints(shape.size())};
  std::int64_t extent = 1;
  for (const int axis : order) {
    const std::int64_t step = extent * random.pick({1, 1, 1, 1, 2, -1});
    const std::int64_t size = std::max<std::int64_t>(shape[axis], 1);
    layout.strides[axis] = step;
    if (step < 0) layout.offset -= step * (size - 1);
    extent = std::abs(step) * size + random.pick({0, 0, 1});
  }
  return layout;
}

}  // namespace

DType Draft::pick_dtype() { return random.one_in(4) ? random.pick(kDTypes) : home; }

int Draft::pick_node() {
  const int reach = random.one_in(2) ? std::min(graph.size(), 3) : graph.size();
  return graph.size() - static_cast<int>(random.between(1, reach));
}

int Draft::pick_tensor() {
  int node = pick_node();
  while (graph.estimate(node).weak) node = pick_node();
  return node;
}

int Draft::add_input(DType dtype, const std::vector<Ints>& shapes) {
  const bool dense = random.one_in(2);
  // Mostly the same kind of layout in each call, since another kind is compiled anew.
  const std::uint64_t layout_seed = random.bits();
  std::vector<Argument> arguments;
  for (const Ints& shape : shapes) {
    Random layouts(random.one_in(8) ? random.bits() : layout_seed);
    Array array = tabulate(dtype, shape, [&](const Ints&) { return random_value(random, dtype); });
    arguments.push_back({std::move(array), dense ? Layout{} : random_layout(layouts, shape)});
  }
  return graph.add(input_node(std::move(arguments)));
}

int Draft::add_input_beside(int node, DType dtype) {
  const int rank = graph.estimate(node).rank();
  std::vector<Ints> shapes(graph.calls());
  if (rank < 3 && random.one_in(8)) {
    for (Ints& shape : shapes) shape.push_back(random.between(2, 3));
  }
  const bool whole = !shapes[0].empty() || !random.one_in(4);
  for (auto axis = whole ? 0 : random.between(0, rank); axis < rank; ++axis) {
    const bool unit = random.one_in(6);
    for (int call = 0; call < graph.calls(); ++call) {
      shapes[call].push_back(unit ? 1 : graph.estimate(node, call).shape[axis]);
    }
  }
  return add_input(dtype, shapes);
}

int Draft::add_scalar(DType dtype) {
  const bool weak = !random.one_in(3);
  const auto draw = [&] {
    const Real value =
        random.one_in(2) ? random.pick(notable_values(dtype)) : random_value(random, dtype);
    return weak ? number_of(dtype, value) : scalar_of(dtype, value);
  };
  if (!random.one_in(3)) return graph.add(constant_node(draw(), graph.calls()));
  std::vector<Argument> arguments(graph.calls());
  for (Argument& argument : arguments) argument.array = draw();
  return graph.add(input_node(std::move(arguments)));
}

Ints Draft::pick_sizes() {
  const auto draw = [&] { return random.pick({2, 3, 4, 5, 7, 9, 16, 17, 31, 64, 67, 131, 257}); };
  Ints sizes(graph.calls(), draw());
  if (random.one_in(4)) return sizes;
  for (std::int64_t& size : sizes) size = random.one_in(5) ? random.between(0, 1) : draw();
  // One call at least must have elements to check.
  sizes[1] = draw();
  return sizes;
}

}  // namespace jit::test
