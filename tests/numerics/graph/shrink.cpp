#include "numerics/graph/shrink.h"

#include <utility>

namespace jit::test {
namespace {

/// A graph that is open to edits.
struct Parts {
  std::vector<Node> nodes;
  std::vector<int> outputs;
  int calls;
  Passing passing;
};

/// Without the nodes that no output needs. Throws Refused if the edit has made it invalid.
Graph assembled(Parts parts, std::int64_t most_elements) {
  std::vector<bool> is_live(parts.nodes.size());
  for (const int output : parts.outputs) is_live[output] = true;
  for (std::size_t i = is_live.size(); i-- > 0;) {
    for (const int operand : parts.nodes[i].operands)
      is_live[operand] = is_live[operand] || is_live[i];
  }

  Graph graph(parts.calls, most_elements);
  graph.passing = parts.passing;
  std::vector<int> moved(parts.nodes.size());
  for (std::size_t i = 0; i < moved.size(); ++i) {
    if (!is_live[i]) continue;
    parts.nodes[i].operands = gather(moved, parts.nodes[i].operands);
    moved[i] = graph.add(std::move(parts.nodes[i]));
  }
  for (const int output : parts.outputs) graph.add_output(moved[output]);
  return graph;
}

using Edit = std::function<void(Parts&)>;

/// Each makes the graph simpler, and the boldest come first.
std::vector<Edit> edits_of(const Graph& graph) {
  std::vector<Edit> edits;
  for (int call = graph.calls(); graph.calls() > 1 && call-- > 0;) {
    edits.emplace_back([=](Parts& parts) {
      --parts.calls;
      for (Node& node : parts.nodes) {
        if (!node.arguments.empty()) node.arguments.erase(node.arguments.begin() + call);
      }
    });
  }
  for (int i = 0; i + 1 < graph.size(); ++i) {
    if (graph.nodes()[i].operands.empty()) continue;
    edits.emplace_back([=](Parts& parts) { parts.outputs = {i}; });
  }
  for (std::size_t k = 0; graph.outputs().size() > 1 && k < graph.outputs().size(); ++k) {
    edits.emplace_back([=](Parts& parts) { parts.outputs.erase(parts.outputs.begin() + k); });
  }
  if (graph.passing != Passing::plain) {
    edits.emplace_back([](Parts& parts) { parts.passing = Passing::plain; });
  }
  for (int i = graph.size(); i-- > 0;) {
    const Node& node = graph.nodes()[i];
    if (!node.arguments.empty() && node.arguments[0].layout.strides.empty()) continue;
    edits.emplace_back([=, &graph](Parts& parts) {
      std::vector<Argument> arguments(parts.calls);
      for (int call = 0; call < parts.calls; ++call)
        arguments[call].array = graph.estimate(i, call);
      parts.nodes[i] = input_node(std::move(arguments));
    });
  }
  return edits;
}

}  // namespace

Graph shrunk(Graph graph, const std::function<bool(const Graph&)>& fails) {
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
    for (const Edit& edit : edits_of(graph)) {
      Parts parts{graph.nodes(), graph.outputs(), graph.calls(), graph.passing};
      edit(parts);
      try {
        Graph candidate = assembled(std::move(parts), graph.most_elements());
        has_shrunk = fails(candidate);
        if (has_shrunk) graph = std::move(candidate);
      } catch (const Refused&) {
        continue;
      }
      if (has_shrunk) break;
    }
  }
  return graph;
}

}  // namespace jit::test
