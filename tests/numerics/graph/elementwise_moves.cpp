#include <algorithm>
#include <utility>

#include "numerics/graph/moves.h"

namespace jit::test {
namespace {

int pick_partner(Draft& draft, int node) {
  const DType dtype =
      draft.random.one_in(2) ? draft.graph.estimate(node).dtype : draft.pick_dtype();
  switch (draft.random.between(0, 5)) {
    case 0: return draft.add_input_beside(node, dtype);
    case 1:
    case 2: return draft.add_scalar(dtype);
    default: return draft.pick_node();
  }
}

/// The sign of a computed NaN is unspecified, so no op may be asked for it.
int without_nan(Graph& graph, int node) {
  if (!is_float(graph.estimate(node).dtype) || !graph.nodes()[node].arguments.empty()) return node;
  const int is_nan = graph.add(op_node(op_named("isnan"), {node}));
  const int filler = graph.add(constant_node(number_of(int64, -1), graph.calls()));
  return graph.add(op_node(op_named("where"), {is_nan, filler, node}));
}

}  // namespace

void add_op(Draft& draft, const Op& op) {
  std::vector<int> operands{draft.pick_node()};
  if (!op.accepts(draft.graph.estimate(operands[0]).dtype)) {
    operands[0] = draft.graph.add(cast_node(operands[0], draft.random.pick(kDTypes)));
  }
  while (std::ssize(operands) < op.arity) operands.push_back(pick_partner(draft, operands[0]));
  if (draft.random.one_in(3)) std::swap(operands.front(), operands.back());
  if (op.name == "signbit" || op.name == "copysign") {
    operands.back() = without_nan(draft.graph, operands.back());
  }
  draft.graph.add(op_node(op, operands));
}

void add_any_op(Draft& draft) { add_op(draft, draft.random.pick(all_ops())); }

/// The ops that most rewrites are about, and that keep values varied.
void add_arithmetic(Draft& draft) {
  add_op(draft, op_named(draft.random.pick({"add", "add", "subtract", "multiply", "multiply",
                                            "divide", "negative", "where"})));
}

void add_cast(Draft& draft) {
  const DType dtype = draft.random.one_in(2) ? draft.home : draft.random.pick(kDTypes);
  draft.graph.add(cast_node(draft.pick_node(), dtype));
}

int combine(Draft& draft, int a, int b) {
  if (draft.random.one_in(2)) std::swap(a, b);
  Graph& graph = draft.graph;
  if (draft.random.one_in(8)) {
    const int is_less = graph.add(op_node(op_named("less"), {a, b}));
    return graph.add(op_node(op_named("where"), {is_less, b, a}));
  }
  // The last is exact too, but costly, which the planner weighs.
  const char* name =
      draft.random.pick({"add", "add", "subtract", "subtract", "multiply", "maximum", "remainder"});
  return graph.add(op_node(op_named(name), {a, b}));
}

void add_meeting_of(Draft& draft, int node) {
  const std::optional<int> other = draft.find([&](const Array& x, int call) {
    const Array& own = draft.graph.estimate(node, call);
    const auto fit = [](std::int64_t a, std::int64_t b) { return a == b || a == 1 || b == 1; };
    const int shared = std::min(x.rank(), own.rank());
    return &x != &own &&
           std::equal(x.shape.rbegin(), x.shape.rbegin() + shared, own.shape.rbegin(), fit);
  });
  const bool is_new = !other || draft.random.one_in(4);
  combine(draft, node, is_new ? draft.add_input_beside(node, draft.dtype(node)) : *other);
}

void add_meeting(Draft& draft) { add_meeting_of(draft, draft.pick_tensor()); }

int summable(Draft& draft, int node) {
  if (draft.graph.is_certain(node) && is_float(draft.dtype(node)) && draft.random.one_in(5)) {
    const auto number = [&](Real x) {
      return draft.graph.add(constant_node(number_of(int64, x), draft.graph.calls()));
    };
    node = draft.graph.add(op_node(op_named("clip"), {node, number(-4), number(4)}));
    node = draft.graph.add(op_node(op_named("round"), {node}));
  }
  return node;
}

int floating(Draft& draft, int node) {
  if (is_float(draft.dtype(node))) return node;
  return draft.graph.add(cast_node(node, is_float(draft.home) ? draft.home : float32));
}

}  // namespace jit::test
