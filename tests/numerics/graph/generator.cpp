#include "numerics/graph/generator.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "numerics/graph/moves.h"

namespace jit::test {
namespace {

constexpr int kCalls = 3;
constexpr int kRounds = 4;
constexpr int kMovesInRound = 3;
constexpr int kAttempts = 100;
constexpr std::int64_t kMostInputElements = 1200;

struct Move {
  void (*add)(Draft&);
  int weight;
};

// A new kind of op joins the test by a row here.
constexpr std::array kMoves{
    Move{add_arithmetic, 12}, Move{add_any_op, 6},   Move{add_cast, 3},   Move{add_subscript, 6},
    Move{add_broadcast, 1},   Move{add_full, 1},     Move{add_arange, 1}, Move{add_linspace, 1},
    Move{add_eye, 1},         Move{add_triangle, 1},
};

const Move& pick_move(Random& random) {
  int total = 0;
  for (const Move& move : kMoves) total += move.weight;
  std::int64_t ticket = random.between(1, total);
  return *std::ranges::find_if(kMoves,
                               [&](const Move& move) { return (ticket -= move.weight) <= 0; });
}

void add_fresh_input(Draft& draft, int rank) {
  std::vector<Ints> shapes;
  do {
    shapes.assign(kCalls, {});
    for (int axis = 0; axis < rank; ++axis) {
      const Ints sizes = draft.pick_sizes();
      for (int call = 0; call < kCalls; ++call) shapes[call].push_back(sizes[call]);
    }
  } while (
      std::ranges::any_of(shapes, [](const Ints& s) { return size_of(s) > kMostInputElements; }));
  draft.add_input(draft.home, shapes);
}

/// Repeats `move` until it is not refused. If no operand suits it, it gets a new matrix.
void insist(Draft& draft, const std::function<void(Draft&)>& move) {
  for (int attempt = 1;; ++attempt) {
    const int size = draft.graph.size();
    try {
      return move(draft);
    } catch (const Refused&) {
      if (attempt == kAttempts) throw;
      draft.graph.truncate(size);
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

}  // namespace

Graph random_graph(int seed) {
  Draft draft{Random(seed), Graph(kCalls), kDTypes[seed % kDTypes.size()]};
  add_fresh_input(draft, draft.random.pick({1, 1, 2, 2, 2, 3}));
  // Beside the moves drawn by weight, the seeds take turns through all moves and all ops.
  insist(draft, kMoves[seed % kMoves.size()].add);
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < kMovesInRound; ++i) insist(draft, pick_move(draft.random).add);
    const Op& op = all_ops()[(seed * kRounds + round) % all_ops().size()];
    insist(draft, [&](Draft& same) { add_op(same, op); });
  }
  choose_outputs(draft);
  return std::move(draft.graph);
}

int seeds_for_coverage() {
  return static_cast<int>(
      std::max({kDTypes.size(), kMoves.size(), (all_ops().size() + kRounds - 1) / kRounds}));
}

}  // namespace jit::test
