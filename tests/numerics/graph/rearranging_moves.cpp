#include <algorithm>
#include <numeric>
#include <optional>

#include <fmt/format.h>
#include <jit/manipulation.h>

#include "numerics/graph/moves.h"

namespace jit::test {
namespace {

constexpr std::size_t kMostAxes = 5;

int permute(Draft& draft, int node, const AxisList& order) {
  const AxisList spelling = draft.spelled(order, draft.rank(node));
  return draft.graph.add({fmt::format("permute_dims ({})", fmt::join(order, ", ")),
                          {node},
                          [=](const Tensors& x) { return permute_dims(x[0], spelling); },
                          [=](const Arrays& x) { return Expected{permuted(x[0], order)}; }});
}

AxisList random_order(Random& random, int rank) {
  AxisList order(rank);
  std::iota(order.begin(), order.end(), 0);
  while (rank > 1 && std::ranges::is_sorted(order)) random.shuffle(order);
  return order;
}

AxisList inverse(const AxisList& order) {
  AxisList result(order.size());
  for (int k = 0; k < std::ssize(order); ++k) result[order[k]] = k;
  return result;
}

int flip_some(Draft& draft, int node) {
  const AxisList axes = draft.pick_axes(node);
  const AxisList spelling = draft.spelled(axes, draft.rank(node));
  return draft.graph.add({fmt::format("flip ({})", fmt::join(axes, ", ")),
                          {node},
                          [=](const Tensors& x) { return flip(x[0], spelling); },
                          [=](const Arrays& x) { return Expected{flipped(x[0], axes)}; }});
}

/// Of a size in a new shape: the source's size on `axis` over `number`, or `number` alone.
struct Factor {
  std::optional<int> axis;
  std::int64_t number = 1;
};
using Products = std::vector<std::vector<Factor>>;

template <class Size>
std::vector<Size> sizes_of(const Products& products, const std::vector<Size>& source) {
  std::vector<Size> sizes(products.size(), 1);
  for (std::size_t k = 0; k < products.size(); ++k) {
    for (const auto& [axis, number] : products[k]) {
      sizes[k] *= axis ? source[*axis] / number : Size(number);
    }
  }
  return sizes;
}

/// Splits axes that can be split in each call, and merges neighbours. If the factors are shuffled
/// in between, the reshape is neither.
Products random_products(Draft& draft, int node) {
  Random& random = draft.random;
  std::vector<Factor> factors;
  for (int axis = 0; const Ints& sizes : draft.extents(node)) {
    const std::int64_t common =
        std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0},
                        [](std::int64_t a, std::int64_t b) { return std::gcd(a, b); });
    const std::int64_t divisor = std::gcd(common, random.pick({1, 2, 3, 4, 6, 35}));
    factors.push_back({axis++, divisor});
    if (divisor == 1 && !random.one_in(8)) continue;
    factors.insert(factors.end() - random.between(0, 1), {std::nullopt, divisor});
  }
  if (random.one_in(4)) random.shuffle(factors);

  Products products;
  for (const Factor& factor : factors) {
    if (products.empty() || (products.size() < kMostAxes && !random.one_in(3))) {
      products.emplace_back();
    }
    products.back().push_back(factor);
  }
  return products;
}

int reshape_somehow(Draft& draft, int node) {
  const Products products = random_products(draft, node);
  // -1 cannot be worked out beside a size of 0.
  const bool leaves_one_open = draft.random.one_in(3) && !products.empty() &&
                               std::ranges::none_of(draft.extents(node), [](const Ints& sizes) {
                                 return size_of(sizes) == 0;
                               });
  const auto open = leaves_one_open ? draft.random.between(0, std::ssize(products) - 1) : -1;
  const auto build = [=](const Tensors& x) {
    Shape shape = sizes_of<Dim>(products, x[0].shape());
    if (leaves_one_open) shape[open] = -1;
    return reshape(x[0], shape);
  };
  const auto evaluate = [=](const Arrays& x) {
    return Expected{reshaped(x[0], sizes_of(products, x[0].shape))};
  };
  return draft.graph.add(
      {leaves_one_open ? "reshape with -1" : "reshape", {node}, build, evaluate});
}

int reshape_like(Draft& draft, int node, int model) {
  return draft.graph.add({"reshape to the shape of the second:",
                          {node, model},
                          [](const Tensors& x) { return reshape(x[0], x[1].shape()); },
                          [](const Arrays& x) { return Expected{reshaped(x[0], x[1].shape)}; }});
}

}  // namespace

void add_reshape(Draft& draft) { reshape_somehow(draft, draft.pick_tensor()); }

void add_permutation(Draft& draft) {
  const int node = draft.pick_tensor(2);
  permute(draft, node, random_order(draft.random, draft.rank(node)));
}

void add_flip(Draft& draft) { flip_some(draft, draft.pick_tensor(1)); }

void add_detour(Draft& draft) {
  const int start = draft.pick_tensor(1);
  const int away = draft.random.one_in(3) ? start : reshape_somehow(draft, start);
  const AxisList order = random_order(draft.random, draft.rank(away));
  add_meeting_of(draft, permute(draft, away, order));
  int back = draft.graph.size() - 1;
  if (draft.rank(back) == draft.rank(away) && draft.random.one_in(2)) {
    back = permute(draft, back, inverse(order));
  }
  combine(draft, start, reshape_like(draft, back, start));
}

int operand_of(Draft& draft, DType dtype, const Extents& extents) {
  Random& random = draft.random;
  const int rank = static_cast<int>(extents.size());
  const AxisList order = random.one_in(3) ? random_order(random, rank) : AxisList{};
  const Extents source = order.empty() ? extents : gather(extents, inverse(order));
  const std::optional<int> found = draft.find([&](const Array& x, int call) {
    return x.dtype == dtype && x.shape == shape_in(source, call);
  });
  const bool is_fixed = std::ranges::all_of(source, [](const Ints& sizes) {
    return std::ranges::count(sizes, sizes[0]) == std::ssize(sizes);
  });

  int node = found && !random.one_in(4) ? *found : draft.add_input(dtype, source);
  if (!found && is_fixed && random.one_in(2)) {
    const Array value = draft.graph.estimate(node);
    draft.graph.truncate(node);
    node = draft.graph.add(constant_node(value, draft.graph.calls()));
  }
  if (rank > 0 && random.one_in(8)) node = flip_some(draft, node);
  return order.empty() ? node : permute(draft, node, order);
}

}  // namespace jit::test
