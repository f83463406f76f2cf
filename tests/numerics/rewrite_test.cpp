#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "numerics/checker.h"
#include "numerics/graph/verify.h"
#include "numerics/samples.h"

// Expressions that tempt a simplifier, ours or a back end's, on all pairs of edge values.

namespace jit::test {
namespace {

// In postfix. A dtype is a cast to it, and `back` is a cast to the dtype of x.
const std::vector<std::string> kExpressions{
    // An operand meets itself.
    "x x -",
    "x x /",
    "x x +",
    "x x equal",
    "x x not_equal",
    "x x less_equal",
    "x x less",
    "x x floor_divide",
    "x x remainder",
    "x x bitwise_xor",
    "x x maximum",
    "x x negative +",
    // Inverses.
    "x y + y -",
    "x y - y +",
    "x y * y /",
    "x y / y *",
    "x x * sqrt",
    "x sqrt square",
    "x exp log",
    "x log exp",
    "x reciprocal reciprocal",
    "x negative negative",
    "x bitwise_invert bitwise_invert",
    "x logical_not logical_not",
    "x 3 bitwise_left_shift 3 bitwise_right_shift",
    "x 2 * 2 floor_divide",
    "x y floor_divide y *",
    // Signs.
    "0 x -",
    "x y - negative",
    "x negative y +",
    "x y negative -",
    "x negative y negative *",
    "x negative abs",
    "x x negative maximum",
    "x abs abs",
    "x abs 0 greater_equal",
    "x x * abs",
    "x abs x sign *",
    // Reassociation and contraction.
    "x 1 + 1 +",
    "x 1 + 1 -",
    "x 0.1 * 10 *",
    "x 0.5 * 2 *",
    "x 2 * 0.5 *",
    "x 3 * x 5 * +",
    "x x * y y * -",
    "x y * x +",
    "x y * 1 -",
    "x y + x +",
    "1 x sqrt /",
    "x y reciprocal *",
    "x exp y exp *",
    // Division by a constant.
    "x 3 /",
    "x 4 /",
    "x -0.25 /",
    "x 1.7014118346046923e38 /",
    "x 5.9604644775390625e-8 /",
    "x 1.401298464324817e-45 /",
    "x 4.9406564584124654e-324 /",
    "x 4 floor_divide",
    "x -4 floor_divide",
    "x 7 floor_divide",
    "x 4 remainder",
    "x -4 remainder",
    "x 7 remainder",
    // Comparisons, which NaN and wrapping defeat.
    "x y less logical_not",
    "x y less x y where",
    "x y greater x y where",
    "x 0 less x negative x where",
    "x 0 equal 0 x where",
    "x y equal x y where",
    "x 1 + x greater",
    "x y - 0 equal",
    "x y - 0 less",
    "x 0 maximum 0 minimum",
    "x y maximum y minimum",
    "x 3 1 clip",
    "x y less x x where",
    // Casts that lose something on the way.
    "x f16 back",
    "x bf16 back",
    "x f32 f16",
    "x f32 bf16",
    "x f64 f32",
    "x i32 back",
    "x u8 i32",
    "x i8 u32",
    "x bool back",
    "x f32 y f32 * back",
    "x f64 y f64 + back",
    "x f16 square f32",
    "x f32 y f32 less",
};

/// Builds expressions in x and y into one graph.
class Parser {
 public:
  explicit Parser(DType dtype) : dtype_(dtype) {
    const Arrays inputs = combinations(dtype, edge_values(dtype), 2);
    for (const Array& input : inputs) graph_.add(input_node({{input}}));
  }

  /// Leaves out an expression that is not defined on the dtype.
  void add(const std::string& expression) {
    const int size = graph_.size();
    try {
      std::istringstream words(expression);
      for (std::string word; words >> word;) stack_.push_back(node_for(word));
      graph_.add_output(stack_.back());
    } catch (const Refused&) {
      graph_.truncate(size);
    }
    stack_.clear();
  }

  const Graph& graph() const { return graph_; }

 private:
  int node_for(const std::string& word) {
    if (word == "x" || word == "y") return word == "x" ? 0 : 1;
    if (std::isdigit(word[word[0] == '-' ? 1 : 0]) != 0) {
      const DType dtype = word.find('.') == std::string::npos ? int64 : float64;
      return graph_.add(constant_node(number_of(dtype, round_to(std::stold(word), float64)), 1));
    }
    for (const DType dtype : kDTypes) {
      if (word == to_string(dtype) || (word == "back" && dtype == dtype_)) {
        return graph_.add(cast_node(pop(1)[0], dtype));
      }
    }
    static const std::map<std::string, std::string> names{
        {"+", "add"}, {"-", "subtract"}, {"*", "multiply"}, {"/", "divide"}};
    const Op& op = op_named(names.contains(word) ? names.at(word) : word);
    return graph_.add(op_node(op, pop(op.arity)));
  }

  std::vector<int> pop(int count) {
    std::vector<int> top(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return top;
  }

  DType dtype_;
  Graph graph_{1, INT64_MAX};
  std::vector<int> stack_;
};

using Rewrites = testing::TestWithParam<DType>;

TEST_P(Rewrites, KeepEveryResult) {
  Parser parser(GetParam());
  for (const std::string& expression : kExpressions) parser.add(expression);
  ASSERT_GT(parser.graph().outputs().size(), kExpressions.size() * 2 / 3);
  EXPECT_TRUE(verify(parser.graph(), {}));
}

INSTANTIATE_TEST_SUITE_P(, Rewrites, testing::ValuesIn(dtypes_to_test()), dtype_name);

}  // namespace
}  // namespace jit::test
