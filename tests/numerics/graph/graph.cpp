#include "numerics/graph/graph.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <jit/elementwise.h>

#include "numerics/checker.h"
#include "numerics/reference/elementwise.h"

namespace jit::test {
namespace {

Array rounded(Array value) {
  if (is_float(value.dtype)) {
    for (Real& element : value.values) element = round_to(element, value.dtype);
  }
  return value;
}

}  // namespace

Node input_node(std::vector<Argument> arguments) {
  return {.text = "input", .arguments = std::move(arguments)};
}

Node constant_node(const Array& value, int calls) {
  return {.text = value.rank() == 0 ? "constant " + text_of(value.values[0]) : "capture",
          .arguments = std::vector(calls, Argument{value}),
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
  Arrays values;
  bool certain = std::ranges::all_of(node.operands, [&](int i) { return is_certain(i); });
  for (int call = 0; call < calls(); ++call) {
    Expected expected = node.arguments.empty()
                            ? node.evaluate(gather(estimates_[call], node.operands))
                            : Expected{node.arguments[call].array};
    if (size_of(expected.truth.shape) > most_elements_) throw Refused("the result is too large");
    certain = certain && std::ranges::all_of(expected.tolerances, [](Real x) { return x == 0; });
    values.push_back(rounded(std::move(expected.truth)));
  }
  for (int call = 0; call < calls(); ++call) estimates_[call].push_back(std::move(values[call]));
  nodes_.push_back(std::move(node));
  is_certain_.push_back(certain);
  return size() - 1;
}

void Graph::truncate(int size) {
  nodes_.resize(size);
  is_certain_.resize(size);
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
  constexpr std::array remarks{"", ", with the inputs donated", ", into the inputs"};
  return text + fmt::format("  return %{}{}\n", fmt::join(outputs_, ", %"),
                            remarks[static_cast<std::size_t>(passing)]);
}

}  // namespace jit::test
