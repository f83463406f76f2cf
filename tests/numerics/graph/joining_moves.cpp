#include <algorithm>

#include <fmt/format.h>
#include <jit/manipulation.h>

#include "numerics/graph/moves.h"

namespace jit::test {
namespace {

DType dtype_beside(Draft& draft, int node) {
  return draft.random.one_in(6) ? draft.pick_dtype() : draft.dtype(node);
}

/// Each element of the result comes from `source(position, size)` on `axis`.
template <class Source>
Array resampled(const Array& x, int axis, std::int64_t times, Source source) {
  Ints shape = x.shape;
  shape[axis] *= times;
  return tabulate(x.dtype, shape, [&](Ints at) {
    at[axis] = source(at[axis], x.shape[axis]);
    return x.at(at);
  });
}

}  // namespace

void add_pad(Draft& draft) {
  const int node = draft.pick_tensor(1);
  Widths widths(draft.rank(node));
  for (const int axis : draft.pick_axes(node)) {
    widths[axis] = {draft.random.pick({0, 1, 1, 2, 5}), draft.random.pick({0, 1, 1, 3, 17})};
  }
  std::string text = "pad";
  for (const auto& [before, after] : widths) text += fmt::format(" {}:{}", before, after);
  const auto build = [=](const Tensors& x) {
    return pad(x[0], {widths.begin(), widths.end()}, x[1]);
  };
  const auto evaluate = [=](const Arrays& x) {
    return Expected{padded(x[0], widths, cast(x[1], x[0].dtype).values[0])};
  };
  draft.graph.add({text, {node, draft.add_scalar(draft.dtype(node))}, build, evaluate});
}

void add_resize(Draft& draft) {
  const int node = draft.pick_tensor(1);
  const int axis = draft.pick_axis(node);
  const bool cuts = draft.random.one_in(2);
  const int side = static_cast<int>(draft.random.between(0, 1));
  const auto build = [=](const Tensors& x) {
    const Dim size = x[1].shape()[0];
    std::vector<std::pair<Dim, Dim>> widths(x[0].ndim(), {0, 0});
    (side == 0 ? widths[axis].first : widths[axis].second) = size;
    return cuts ? split(x[0], {size}, axis).at(side) : pad(x[0], widths);
  };
  const auto evaluate = [=](const Arrays& x) {
    const std::int64_t size = x[1].shape[0];
    Widths widths(x[0].rank());
    (side == 0 ? widths[axis].first : widths[axis].second) = size;
    return Expected{cuts ? section(x[0], axis, side * size, side == 0 ? size : INT64_MAX)
                         : padded(x[0], widths, 0)};
  };
  draft.graph.add({fmt::format("{} {} on {}, by the length of the second:", cuts ? "keep" : "pad",
                               side == 0 ? "the front" : "the back", axis),
                   {node, draft.pick_tensor(1)},
                   build,
                   evaluate});
}

void add_concat(Draft& draft) {
  std::vector<int> parts{draft.pick_tensor(1)};
  const int axis = draft.pick_axis(parts[0]);
  for (auto more = draft.random.between(1, 3); more > 0; --more) {
    Extents extents = draft.extents(parts[0]);
    if (draft.random.one_in(2)) extents[axis] = draft.random.pick(draft.axes);
    parts.push_back(operand_of(draft, dtype_beside(draft, parts[0]), extents));
  }
  const int spelling = draft.spelled(axis, draft.rank(parts[0]));
  draft.random.shuffle(parts);
  draft.graph.add({fmt::format("concat on {}", axis), parts,
                   [=](const Tensors& x) { return concat(x, spelling); },
                   [=](const Arrays& x) { return Expected{concatenated(x, axis)}; }});
}

void add_stack(Draft& draft) {
  std::vector<int> parts{draft.pick_tensor()};
  for (auto more = draft.random.between(0, 2); more > 0; --more) {
    parts.push_back(operand_of(draft, dtype_beside(draft, parts[0]), draft.extents(parts[0])));
  }
  const auto axis = static_cast<int>(draft.random.between(0, draft.rank(parts[0])));
  const int spelling = draft.spelled(axis, draft.rank(parts[0]) + 1);
  draft.graph.add({fmt::format("stack on {}", axis), parts,
                   [=](const Tensors& x) { return stack(x, spelling); },
                   [=](const Arrays& x) { return Expected{stacked(x, axis)}; }});
}

/// Two equal parts, which then meet as in a gated layer; or three parts by cuts.
void add_split(Draft& draft) {
  const int node = draft.pick_tensor(1);
  const int axis = draft.pick_axis(node);
  const bool halves =
      std::ranges::all_of(draft.extents(node)[axis], [](std::int64_t n) { return n % 2 == 0; });
  const Ints cuts{0, draft.random.between(1, 2), draft.random.between(2, 5), INT64_MAX};
  for (int part = 0; part < (halves ? 2 : 3); ++part) {
    const auto build = [=](const Tensors& x) {
      return (halves ? split(x[0], 2, axis) : split(x[0], {cuts[1], cuts[2]}, axis)).at(part);
    };
    const auto evaluate = [=](const Arrays& x) {
      const std::int64_t half = x[0].shape[axis] / 2;
      return Expected{halves ? section(x[0], axis, part * half, (part + 1) * half)
                             : section(x[0], axis, cuts[part], cuts[part + 1])};
    };
    const std::string how = halves ? "in two" : fmt::format("at {}, {}", cuts[1], cuts[2]);
    draft.graph.add(
        {fmt::format("split {} on {}, part {}", how, axis, part), {node}, build, evaluate});
  }
  if (halves) combine(draft, draft.graph.size() - 2, draft.graph.size() - 1);
}

void add_roll(Draft& draft) {
  const int node = draft.pick_tensor(1);
  const int axis = draft.pick_axis(node);
  const std::int64_t shift = draft.random.between(-5, 5);
  const auto source = [=](std::int64_t at, std::int64_t n) { return ((at - shift) % n + n) % n; };
  draft.graph.add({fmt::format("roll by {} on {}", shift, axis),
                   {node},
                   [=](const Tensors& x) { return roll(x[0], shift, axis); },
                   [=](const Arrays& x) { return Expected{resampled(x[0], axis, 1, source)}; }});
}

void add_repetition(Draft& draft) {
  const int node = draft.pick_tensor(1);
  const int axis = draft.pick_axis(node);
  const bool tiles = draft.random.one_in(2);
  const std::int64_t times = draft.random.between(2, 3);
  Ints counts(draft.rank(node), 1);
  counts[axis] = times;
  const auto source = [=](std::int64_t at, std::int64_t n) { return tiles ? at % n : at / times; };
  draft.graph.add(
      {fmt::format("{} {} times on {}", tiles ? "tile" : "repeat", times, axis),
       {node},
       [=](const Tensors& x) { return tiles ? tile(x[0], counts) : repeat(x[0], times, axis); },
       [=](const Arrays& x) { return Expected{resampled(x[0], axis, times, source)}; }});
}

}  // namespace jit::test
