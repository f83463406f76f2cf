#include "numerics/graph/generator.h"

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <utility>

#include "numerics/graph/moves.h"

namespace jit::test {
namespace {

constexpr int kCalls = 3;
constexpr int kRounds = 4;
constexpr int kMovesInRound = 3;
constexpr int kAttempts = 1000;
constexpr std::int64_t kMostInputElements = 1200;
constexpr std::int64_t kMostElements = 4000;
constexpr std::int64_t kMostLongElements = 300'000;

struct Move {
  void (*add)(Draft&);
  int weight;
};

// A new kind of op joins the test by a row in one of these.
constexpr std::array kElementwiseMoves{
    Move{add_arithmetic, 12}, Move{add_any_op, 6},   Move{add_cast, 3},   Move{add_subscript, 6},
    Move{add_broadcast, 1},   Move{add_full, 1},     Move{add_arange, 1}, Move{add_linspace, 1},
    Move{add_eye, 1},         Move{add_triangle, 1},
};

constexpr std::array kDenseMoves{
    Move{add_meeting, 8},        Move{add_any_op, 3},        Move{add_cast, 1},
    Move{add_subscript, 3},      Move{add_broadcast, 1},     Move{add_arange, 1},
    Move{add_triangle, 1},       Move{add_reshape, 6},       Move{add_permutation, 5},
    Move{add_flip, 2},           Move{add_detour, 3},        Move{add_pad, 3},
    Move{add_resize, 1},         Move{add_concat, 3},        Move{add_stack, 1},
    Move{add_split, 2},          Move{add_roll, 1},          Move{add_repetition, 1},
    Move{add_reduction, 8},      Move{add_normalisation, 4}, Move{add_crossing, 2},
    Move{add_cumulative_sum, 2}, Move{add_take, 2},          Move{add_take_along_axis, 2},
    Move{add_scatter, 3},        Move{add_one_hot, 1},       Move{add_matmul, 6},
    Move{add_einsum, 2},         Move{add_activation, 1},    Move{add_softmax, 1},
    Move{add_norm, 1},           Move{add_loss, 1},
};
/// For the algebra of indices, which only long chains of views put to the test.
constexpr std::array kViewMoves{
    Move{add_reshape, 8}, Move{add_permutation, 4}, Move{add_subscript, 4}, Move{add_flip, 1},
    Move{add_pad, 3},     Move{add_resize, 2},      Move{add_concat, 1},    Move{add_split, 1},
    Move{add_roll, 1},    Move{add_repetition, 2},  Move{add_detour, 1},    Move{add_reduction, 2},
    Move{add_matmul, 1},  Move{add_take, 1},
};

/// Between these and the dense moves, the compiler chooses how tensors are laid out.
constexpr std::array kImageMoves{
    Move{add_convolution, 8},
    Move{add_pool, 3},
    Move{add_attention, 1},
};

/// An odd number of them, so that each meets each of the lengths below.
constexpr std::array kDenseDTypes{float32, float16, int32, float32, float64, bfloat16,
                                  uint8,   float32, bool_, float32, int64};

const Move& pick_move(Random& random, std::span<const Move> moves) {
  int total = 0;
  for (const Move& move : moves) total += move.weight;
  std::int64_t ticket = random.between(1, total);
  return *std::ranges::find_if(moves,
                               [&](const Move& move) { return (ticket -= move.weight) <= 0; });
}

void add_fresh_input(Draft& draft, int rank) {
  const std::int64_t limit = draft.graph.most_elements() * kMostInputElements / kMostElements;
  const auto draw = [&] {
    return !draft.axes.empty() && !draft.random.one_in(6)
               ? draft.random.pick(draft.axes)
               : draft.pick_sizes({2, 3, 4, 5, 7, 9, 16, 17, 31, 64, 67, 131, 257});
  };
  const auto is_too_large = [&](const Extents& extents) {
    for (int call = 0; call < kCalls; ++call) {
      if (size_of(shape_in(extents, call)) > limit) return true;
    }
    return false;
  };
  Extents extents(rank);
  do {
    std::ranges::generate(extents, draw);
  } while (is_too_large(extents));
  draft.add_input(draft.home, extents);
}

/// Repeats `move` until it is not refused. If no operand suits it, it gets a new matrix.
void insist(Draft& draft, const std::function<void(Draft&)>& move) {
  for (int attempt = 1;; ++attempt) {
    const int size = draft.graph.size();
    try {
      move(draft);
      if (!draft.survey || draft.survey->extend(draft.graph)) return;
      throw Refused("a difference could not check it");
    } catch (const Refused&) {
      if (attempt == kAttempts) throw;
      draft.graph.truncate(size);
      if (draft.survey) draft.survey->truncate(size);
      if (attempt % 10 == 0) add_fresh_input(draft, 2);
    }
  }
}

/// Most nodes that nothing reads, and a few that others do; the rest is dead code.
void choose_outputs(Draft& draft) {
  Graph& graph = draft.graph;
  std::vector<bool> is_read(graph.size());
  for (const Node& node : graph.nodes()) {
    for (const int operand : node.operands) is_read[operand] = true;
  }
  for (int i = 0; i + 1 < graph.size(); ++i) {
    if (is_read[i] == draft.random.one_in(10)) graph.add_output(i);
  }
  graph.add_output(graph.size() - 1);
  if (draft.random.one_in(4)) graph.add_output(draft.random.pick(graph.outputs()));
}

Graph elementwise_graph(int seed) {
  Draft draft{Random(seed), Graph(kCalls, kMostElements), kDTypes[seed % kDTypes.size()]};
  add_fresh_input(draft, draft.random.pick({1, 1, 2, 2, 2, 3}));
  // Beside the moves drawn by weight, the seeds take turns through all moves and all ops.
  insist(draft, kElementwiseMoves[seed % kElementwiseMoves.size()].add);
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < kMovesInRound; ++i) {
      insist(draft, pick_move(draft.random, kElementwiseMoves).add);
    }
    const Op& op = all_ops()[(seed * kRounds + round) % all_ops().size()];
    insist(draft, [&](Draft& same) { add_op(same, op); });
  }
  choose_outputs(draft);
  return std::move(draft.graph);
}

/// The first input's long axes, if any.
Ints lengths_for(int seed) {
  if (seed % 64 == 63) return {140'009};  // a row is split even if it is broadcast back
  if (seed % 64 == 31) return {70'001};   // a row is split
  if (seed % 16 == 15) return {2111};     // a column is split
  if (seed % 16 == 7) return {71, 139};   // several tiles, and several threads
  if (seed % 4 == 3) return {131};        // the tails of vectors, and several warps
  return {};
}

Real smooth_value(Random& random, DType dtype) {
  return is_float(dtype) ? round_to(random.uniform(-2, 2), dtype) : whole_value(random, dtype);
}

Draft empty_draft(bool is_smooth, int seed, std::int64_t limit) {
  Draft draft{Random(seed), Graph(kCalls, limit), kDenseDTypes[seed % kDenseDTypes.size()]};
  draft.sampler = draft.random.one_in(4) ? moderate_value : whole_value;
  if (is_smooth) {
    draft.home = float64;
    draft.sampler = smooth_value;
    draft.survey.emplace();
  }
  draft.axes = {draft.pick_sizes({2, 3, 4}), draft.pick_sizes({4, 6, 8, 12, 16}),
                draft.pick_sizes({2, 3, 5, 7, 13, 17, 33})};
  return draft;
}

Draft dense_draft(Style style, int seed) {
  // The reference evaluates a differentiable graph many times over, so that one stays smaller.
  const bool is_smooth = style == Style::differentiable;
  const Ints lengths = lengths_for(is_smooth ? seed % 16 : seed);
  const int growth = is_smooth ? 2 : 24;
  Draft draft = empty_draft(
      is_smooth, seed, std::clamp(size_of(lengths) * growth, kMostElements, kMostLongElements));
  if (lengths.empty()) {
    add_fresh_input(draft, draft.random.pick({1, 2, 2, 2, 3, 3, 4}));
    return draft;
  }
  Extents extents;
  for (const std::int64_t n : lengths) {
    extents.push_back(draft.axes.emplace_back(draft.pick_sizes({n, n - 3, n / 16 * 16})));
  }
  if (size_of(lengths) * 4 <= draft.graph.most_elements() && !draft.random.one_in(4))
    extents.push_back(draft.axes[0]);
  draft.random.shuffle(extents);
  draft.add_input(draft.home, extents);
  return draft;
}

Graph dense_graph(Style style, int seed) {
  Draft draft = dense_draft(style, seed);
  const bool takes_turns = seed < seeds_for_coverage(Style::dense);
  const bool is_of_views = !takes_turns && seed % 4 == 1;
  const auto moves = is_of_views ? std::span<const Move>(kViewMoves) : kDenseMoves;
  draft.is_chain = is_of_views;
  // Some graphs are large enough to fill a kernel.
  for (int round = 0; round < (seed % 16 == 14 ? 4 * kRounds : kRounds); ++round) {
    insist(draft, pick_move(draft.random, moves).add);
    // Turns are far apart in the table, so that one graph mixes the classes of ops.
    const std::size_t turn = seed + round * moves.size() / kRounds;
    insist(draft,
           takes_turns ? moves[turn % moves.size()].add : pick_move(draft.random, moves).add);
  }
  choose_outputs(draft);
  draft.graph.passing = draft.random.pick({Passing::plain, Passing::donated, Passing::into});
  return std::move(draft.graph);
}

Graph image_graph(Style style, int seed) {
  Draft draft = empty_draft(style == Style::differentiable_images, seed, kMostElements);
  const auto side = [&] {
    Ints sizes(kCalls, draft.random.between(3, 9));
    if (seed % 3 == 2) sizes.back() = draft.random.between(3, 9);
    return sizes;
  };
  const Ints batch = seed % 3 == 0 ? Ints(kCalls, draft.random.between(1, 3)) : draft.axes[0];
  draft.add_input(draft.home,
                  {batch, Ints(kCalls, draft.random.pick({2, 3, 4, 8})), side(), side()});
  draft.is_chain = true;
  insist(draft, kImageMoves[seed % kImageMoves.size()].add);
  for (int round = 0; round < kRounds - 1; ++round) {
    for (auto between = draft.random.between(0, 2); between > 0; --between)
      insist(draft, pick_move(draft.random, kDenseMoves).add);
    // Drawn anew for each attempt, since the last moves may have left nothing that suits it.
    insist(draft, [](Draft& same) { pick_move(same.random, kImageMoves).add(same); });
  }
  insist(draft, pick_move(draft.random, kDenseMoves).add);
  choose_outputs(draft);
  draft.graph.passing = draft.random.pick({Passing::plain, Passing::donated, Passing::into});
  return std::move(draft.graph);
}

bool is_of_images(Style style) {
  return style == Style::images || style == Style::differentiable_images;
}

}  // namespace

Graph random_graph(Style style, int seed) {
  if (is_of_images(style)) return image_graph(style, seed);
  return style == Style::elementwise ? elementwise_graph(seed) : dense_graph(style, seed);
}

int seeds_for_coverage(Style style) {
  if (is_of_images(style)) return kImageMoves.size();
  const auto turns = [](std::size_t count) { return (count + kRounds - 1) / kRounds; };
  return static_cast<int>(
      style != Style::elementwise
          ? turns(kDenseMoves.size())
          : std::max({kDTypes.size(), kElementwiseMoves.size(), turns(all_ops().size())}));
}

}  // namespace jit::test
