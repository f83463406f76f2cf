#include "numerics/graph/verify.h"

#include <jit/elementwise.h>
#include <jit/trace.h>

#include "numerics/checker.h"

namespace jit::test {
namespace {

enum class Form { baseline, natural };

using Traced = Function<Tensors(Tensors)>;

bool is_input(const Node& node, Form form) {
  return !node.arguments.empty() && (form == Form::baseline || !node.is_constant);
}

Tensors build(const Graph& graph, Form form, const Tensors& inputs) {
  Tensors values;
  auto next_input = inputs.begin();
  for (const Node& node : graph.nodes()) {
    values.push_back(is_input(node, form) ? *next_input++
                     : node.is_constant   ? literal(node.arguments[0].array)
                                          : node.build(gather(values, node.operands)));
  }
  if (form == Form::natural) return gather(values, graph.outputs());

  // A float number would be returned as f32, but its readers see all of it.
  for (int i = 0; i < graph.size(); ++i) {
    if (graph.estimate(i).weak) values[i] = astype(values[i], graph.estimate(i).dtype);
  }
  return values;
}

Tensors inputs_of(const Graph& graph, Form form, int call) {
  Tensors inputs;
  for (const Node& node : graph.nodes()) {
    if (!is_input(node, form)) continue;
    inputs.push_back(upload(node.arguments[call].array, node.arguments[call].layout));
  }
  return inputs;
}

testing::AssertionResult verify_call(const Graph& graph, int call, const Traced& baseline,
                                     const Traced& natural) {
  Arrays values = download(baseline(inputs_of(graph, Form::baseline, call)));
  for (int i = 0; i < graph.size(); ++i) {
    const Node& node = graph.nodes()[i];
    const Arrays operands = gather(values, node.operands);
    values[i].weak = graph.estimate(i, call).weak;
    const Expected expected =
        node.arguments.empty() ? node.evaluate(operands) : Expected{node.arguments[call].array};
    if (auto result = agrees(values[i], expected, operands); !result) {
      return result << "\n%" << i << " = " << node.text << " differs from the reference";
    }
  }

  const Arrays outputs = download(natural(inputs_of(graph, Form::natural, call)));
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const int i = graph.outputs()[k];
    const Node& node = graph.nodes()[i];
    if (auto result = same(outputs[k], firm(values[i]), gather(values, node.operands)); !result) {
      return result << "\n%" << i << " = " << node.text << " differs from the baseline";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult verify(const Graph& graph, const Options& baseline_options) {
  const Traced baseline([&](const Tensors& x) { return build(graph, Form::baseline, x); },
                        baseline_options);
  const Traced natural([&](const Tensors& x) { return build(graph, Form::natural, x); });

  for (int call = 0; call < graph.calls(); ++call) {
    testing::AssertionResult result = testing::AssertionFailure();
    try {
      result = verify_call(graph, call, baseline, natural);
    } catch (const std::exception& error) {
      result << "threw: " << error.what();
    }
    if (!result) return result << "\nin call " << call << " of\n" << graph.text();
  }
  return testing::AssertionSuccess();
}

}  // namespace jit::test
