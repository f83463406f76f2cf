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

  /// In place of the above for an input or a constant: its value in each call.
  std::vector<Argument> arguments{};
  bool is_constant = false;
};

Node input_node(std::vector<Argument> arguments);
Node constant_node(const Array& scalar, int calls);
Node op_node(const Op& op, std::vector<int> operands);
Node cast_node(int operand, DType dtype);

/// A function, and the arguments of a few calls to it.
class Graph {
 public:
  explicit Graph(int calls) : estimates_(calls) {}

  /// Gives the node's position. Throws Refused, and adds nothing, unless it is valid in each call.
  int add(Node node);
  /// Keeps the first `size` nodes.
  void truncate(int size);
  void add_output(int node) { outputs_.push_back(node); }

  int calls() const { return static_cast<int>(estimates_.size()); }
  int size() const { return static_cast<int>(nodes_.size()); }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<int>& outputs() const { return outputs_; }

  /// The reference's value of a node. Only its type is certain: maths functions may differ.
  const Array& estimate(int node, int call = 0) const { return estimates_[call][node]; }

  /// A line for each node, with its type in each call.
  std::string text() const;

 private:
  std::vector<Node> nodes_;
  std::vector<int> outputs_;
  std::vector<Arrays> estimates_;
};

template <class T>
std::vector<T> gather(const std::vector<T>& values, const std::vector<int>& positions) {
  std::vector<T> gathered;
  gathered.reserve(positions.size());
  for (const int position : positions) gathered.push_back(values[position]);
  return gathered;
}

}  // namespace jit::test
