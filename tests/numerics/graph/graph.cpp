#include "numerics/graph/graph.h"

#include <utility>

#include <fmt/format.h>
#include <jit/elementwise.h>

#include "numerics/checker.h"
#include "numerics/reference/elementwise.h"

namespace jit::test {
namespace {

/// Broadcasting multiplies sizes; this keeps a graph cheap for the reference and the simulator.
constexpr std::int64_t kMostElements = 4000;

Array estimate_of(const Node& node, const Arrays& earlier, int call) {
  if (!node.arguments.empty()) return node.arguments[call].array;
  Array value = node.evaluate(gather(earlier, node.operands)).truth;
  if (size_of(value.shape) > kMostElements) throw Refused("the result is too large");
  if (is_float(value.dtype)) {
    for (Real& element : value.values) element = round_to(element, value.dtype);
  }
  return value;
}

}  // namespace

Node input_node(std::vector<Argument> arguments) {
  return {.text = "input", .arguments = std::move(arguments)};
}

Node constant_node(const Array& scalar, int calls) {
  return {.text = "constant " + text_of(scalar.values.at(0)),
          .arguments = std::vector(calls, Argument{scalar}),
          .is_constant = true};
}

Node op_node(const Op& op, std::vector<int> operands) {
  return {std::string(op.name), std::move(operands), op.apply,
          [name = op.name](const Arrays& x) { return elementwise(name, x); }};
}

Node cast_node(int operand, DType dtype) {
  return {"astype",
          {operand},
          [=](const Tensors& x) { return astype(x[0], dtype); },
          [=](const Arrays& x) { return Expected{cast(x[0], dtype)}; }};
}

int Graph::add(Node node) {
  Arrays values(calls());
  for (int call = 0; call < calls(); ++call)
    values[call] = estimate_of(node, estimates_[call], call);
  for (int call = 0; call < calls(); ++call) estimates_[call].push_back(std::move(values[call]));
  nodes_.push_back(std::move(node));
  return size() - 1;
}

void Graph::truncate(int size) {
  nodes_.resize(size);
  for (Arrays& values : estimates_) values.resize(size);
}

std::string Graph::text() const {
  std::string text;
  for (int i = 0; i < size(); ++i) {
    const Node& node = nodes_[i];
    text += fmt::format("  %{} = {}", i, node.text);
    if (!node.operands.empty()) text += fmt::format(" %{}", fmt::join(node.operands, ", %"));
    for (int call = 0; call < calls(); ++call) {
      text += (call == 0 ? "  : " : " | ") + type_of(estimate(i, call));
      if (node.arguments.empty() || node.arguments[call].layout.strides.empty()) continue;
      const Layout& layout = node.arguments[call].layout;
      text += fmt::format(" at {} by ({})", layout.offset, fmt::join(layout.strides, ", "));
    }
    text += '\n';
  }
  return text + fmt::format("  return %{}\n", fmt::join(outputs_, ", %"));
}

}  // namespace jit::test
