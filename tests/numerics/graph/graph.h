#pragma once

#include <functional>
#include <string>
#include <vector>

#include "numerics/op_table.h"
#include "numerics/transfer.h"

namespace jit::test {

struct Argument {
  Array array;
  Layout layout{};
};

/// One value of a graph, said twice: to the library and to the reference.
struct Node {
  std::string text;
  /// Positions of earlier nodes.
  std::vector<int> operands{};
  std::function<Tensor(const Tensors&)> build{};
  std::function<Expected(const Arrays&)> evaluate{};
  /// It adds or multiplies many values, in an order that is the library's choice.
  bool reorders = false;

  /// In place of the above for an input or a constant: its value in each call.
  std::vector<Argument> arguments{};
  bool is_constant = false;
};

Node input_node(std::vector<Argument> arguments);
/// A literal, or if it has axes a captured tensor.
Node constant_node(const Array& value, int calls);
Node op_node(const Op& op, std::vector<int> operands);
Node cast_node(int operand, DType dtype);

/// How a call gets its memory.
enum class Passing {
  plain,
  donated,
  /// By `call_into`, over the inputs where their types allow.
  into,
};

/// A function, and the arguments of a few calls to it.
class Graph {
 public:
  /// Broadcasting multiplies sizes; a limit keeps a graph cheap for the reference and the
  /// simulator.
  Graph(int calls, std::int64_t most_elements) : most_elements_(most_elements), estimates_(calls) {}

  Passing passing = Passing::plain;

  /// Gives the node's position. Throws Refused, and adds nothing, unless it is valid in each call.
  int add(Node node);
  /// Keeps the first `size` nodes.
  void truncate(int size);
  void add_output(int node) { outputs_.push_back(node); }

  int calls() const { return static_cast<int>(estimates_.size()); }
  std::int64_t most_elements() const { return most_elements_; }
  int size() const { return static_cast<int>(nodes_.size()); }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<int>& outputs() const { return outputs_; }

  /// The reference's value of a node. Only its type is certain: maths functions may differ.
  const Array& estimate(int node, int call = 0) const { return estimates_[call][node]; }

  /// Whether the estimate is the only right value, in each call.
  bool is_certain(int node) const { return is_certain_[node]; }
  /// Whether the node itself may get other bits when it is fused.
  bool may_vary(int node) const { return nodes_[node].reorders && !is_certain(node); }

  /// A line for each node, with its type in each call.
  std::string text() const;

 private:
  std::int64_t most_elements_;
  std::vector<Node> nodes_;
  std::vector<bool> is_certain_;
  std::vector<int> outputs_;
  std::vector<Arrays> estimates_;
};

}  // namespace jit::test
