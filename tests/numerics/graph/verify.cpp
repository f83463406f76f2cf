#include "numerics/graph/verify.h"

#include <algorithm>
#include <map>
#include <utility>

#include <jit/elementwise.h>
#include <jit/trace.h>

#include "numerics/checker.h"

namespace jit::test {
namespace {

using Traced = Function<Tensors(Tensors)>;

/// The graph as a user would write it.
class Natural {
 public:
  explicit Natural(const Graph& graph)
      : graph_(graph),
        outputs_(graph.outputs()),
        function_([this](const Tensors& x) { return build(x); },
                  {.donate = std::vector<int>(graph.passing == Passing::donated ? 1 : 0)}) {
    for (int i = 0; i < graph.size(); ++i) {
      const Node& node = graph.nodes()[i];
      if (graph.may_vary(i) && std::ranges::count(outputs_, i) == 0) outputs_.push_back(i);
      if (node.is_constant && graph.estimate(i).rank() > 0)
        captures_[i] = upload(graph.estimate(i));
    }
  }

  const std::vector<int>& outputs() const { return outputs_; }
  std::string dump() const { return function_.dump(Stage::fused); }

  Arrays run(int call) const {
    Tensors inputs;
    for (const Node& node : graph_.nodes()) {
      if (node.arguments.empty() || node.is_constant) continue;
      const auto& [array, layout] = node.arguments[call];
      inputs.push_back(upload(array, layout));
      // Borrowed memory is never overwritten.
      const bool may_be_reused = !array.weak && layout.strides.empty();
      if (may_be_reused && graph_.passing == Passing::donated) inputs.back() = inputs.back().copy();
    }
    if (graph_.passing != Passing::into) return download(function_(std::move(inputs)));
    const Tensors results = destinations(inputs, call);
    function_.call_into(results, inputs);
    return download(results);
  }

 private:
  Tensors build(const Tensors& inputs) const {
    Tensors values;
    auto next_input = inputs.begin();
    for (const Node& node : graph_.nodes()) {
      const int i = static_cast<int>(values.size());
      values.push_back(captures_.contains(i)    ? captures_.at(i)
                       : node.is_constant       ? literal(node.arguments[0].array)
                       : node.arguments.empty() ? node.build(gather(values, node.operands))
                                                : *next_input++);
    }
    return gather(values, outputs_);
  }

  /// An input of the right type if one is left, else memory that holds ones, column-major or not.
  Tensors destinations(Tensors inputs, int call) const {
    Tensors results;
    for (const int output : outputs_) {
      Array like = firm(graph_.estimate(output, call));
      const auto input = std::ranges::find_if(inputs, [&](const Tensor& x) {
        return like.rank() > 0 && x.dtype() == like.dtype && x.shape() == like.shape &&
               std::ranges::count(x.strides(), 0) == 0;
      });
      if (input != inputs.end()) {
        results.push_back(*input);
        inputs.erase(input);
        continue;
      }
      Layout layout;
      for (std::int64_t axis = 0, stride = 1; output % 3 == 0 && axis < like.rank(); ++axis) {
        layout.strides.push_back(std::exchange(stride, stride * like.shape[axis]));
      }
      std::ranges::fill(like.values, 1);
      results.push_back(upload(like, layout));
    }
    return results;
  }

  const Graph& graph_;
  std::vector<int> outputs_;
  std::map<int, Tensor> captures_;
  Traced function_;
};

Tensors build_baseline(const Graph& graph, const Tensors& inputs) {
  Tensors seen;  // by the nodes that follow
  Tensors computed;
  auto next_input = inputs.begin();
  for (int i = 0; i < graph.size(); ++i) {
    const Node& node = graph.nodes()[i];
    const Tensor value =
        node.arguments.empty() ? node.build(gather(seen, node.operands)) : *next_input++;
    seen.push_back(graph.may_vary(i) ? *next_input++ : value);
    // A float number would be returned as f32, but its readers see all of it.
    computed.push_back(graph.estimate(i).weak ? astype(value, graph.estimate(i).dtype) : value);
  }
  return computed;
}

testing::AssertionResult verify_call(const Graph& graph, int call, const Traced& baseline,
                                     const Natural& natural) {
  std::multimap<int, Array> fused;
  for (auto output = natural.outputs().begin(); Array& value : natural.run(call)) {
    fused.emplace(*output++, std::move(value));
  }

  Tensors inputs;
  for (int i = 0; i < graph.size(); ++i) {
    const std::vector<Argument>& arguments = graph.nodes()[i].arguments;
    if (!arguments.empty()) inputs.push_back(upload(arguments[call].array, arguments[call].layout));
    if (graph.may_vary(i)) inputs.push_back(upload(fused.find(i)->second));
  }

  Arrays values = download(baseline(inputs));
  for (int i = 0; i < graph.size(); ++i) {
    const Node& node = graph.nodes()[i];
    const auto blame = [&](testing::AssertionResult result, const char* how) {
      return result << "\n%" << i << " = " << node.text << how;
    };
    const Arrays operands = gather(values, node.operands);
    values[i].weak = graph.estimate(i, call).weak;
    const Expected expected =
        node.arguments.empty() ? node.evaluate(operands) : Expected{node.arguments[call].array};
    if (auto result = agrees(values[i], expected, operands); !result) {
      return blame(result, " differs from the reference, unfused");
    }
    if (graph.may_vary(i)) {
      values[i] = fused.find(i)->second;
      if (auto result = agrees(values[i], expected, operands); !result) {
        return blame(result, " differs from the reference, fused");
      }
    }
    for (auto [output, end] = fused.equal_range(i); output != end; ++output) {
      if (auto result = same(output->second, firm(values[i]), operands); !result) {
        return blame(result, " differs from the baseline");
      }
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult verify(const Graph& graph, const Options& baseline_options) {
  const Traced baseline([&](const Tensors& x) { return build_baseline(graph, x); },
                        baseline_options);
  const Natural natural(graph);
  for (int call = 0; call < graph.calls(); ++call) {
    testing::AssertionResult result = testing::AssertionFailure();
    try {
      result = verify_call(graph, call, baseline, natural);
      if (!result) result << "\n" << natural.dump();
    } catch (const std::exception& error) {
      result << "threw: " << error.what();
    }
    if (!result) return result << "\nin call " << call << " of\n" << graph.text();
  }
  return testing::AssertionSuccess();
}

}  // namespace jit::test
