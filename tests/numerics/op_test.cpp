#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "numerics/checker.h"
#include "numerics/op_table.h"
#include "numerics/reference/elementwise.h"
#include "numerics/reference/indexing.h"
#include "numerics/samples.h"
#include "support/support.h"

// Every op on every dtype, at every combination of edge values.

namespace jit::test {
namespace {

/// Two of the widest vectors and a tail, so that each edge value visits several lanes.
constexpr std::int64_t kUnaryLength = 131;

class OpsTest : public testing::TestWithParam<DType> {
 protected:
  OpsTest() {
    std::ranges::copy_if(all_ops(), std::back_inserter(ops),
                         [&](const Op& op) { return op.accepts(dtype); });
    // Dense, so that the vector loops run. Triples of all edge values would be too many.
    inputs.push_back(tabulate(dtype, {kUnaryLength},
                              [&](const Ints& at) { return edges[at[0] % edges.size()]; }));
    for (int arity = 2; arity <= 3; ++arity) {
      const Arrays axes = combinations(dtype, arity < 3 ? edges : notable, arity);
      const Ints shape(arity, std::ssize(axes[0].values));
      for (const Array& axis : axes)
        inputs.push_back(vector_of(dtype, broadcast(axis, shape).values));
    }
  }

  /// The inputs are one for the unary ops, then two for the binary ones, then three.
  template <class T>
  static std::vector<T> operands_of(const Op& op, const std::vector<T>& all) {
    const auto first = all.begin() + op.arity * (op.arity - 1) / 2;
    return {first, first + op.arity};
  }

  Tensors apply_all(const Tensors& x) const {
    Tensors results;
    for (const Op& op : ops) results.push_back(op.apply(operands_of(op, x)));
    return results;
  }

  Arrays run_all(const Options& options = {}) const {
    return run([&](const Tensors& x) { return apply_all(x); }, inputs, options);
  }

  void expect_same_as_fused(const Arrays& results) const {
    const Arrays fused = run_all();
    for (std::size_t i = 0; i < ops.size(); ++i) {
      EXPECT_TRUE(same(results[i], fused[i], operands_of(ops[i], inputs))) << ops[i].name;
    }
  }

  const DType dtype = GetParam();
  const Reals& edges = edge_values(dtype);
  const Reals& notable = notable_values(dtype);
  std::vector<Op> ops;
  Arrays inputs;
};

using EveryOp = OpsTest;

TEST_P(EveryOp, AgreesWithTheReference) {
  const Arrays results = run_all();
  for (std::size_t i = 0; i < ops.size(); ++i) {
    const Arrays operands = operands_of(ops[i], inputs);
    EXPECT_TRUE(agrees(results[i], elementwise(ops[i].name, operands), operands)) << ops[i].name;
  }
}

TEST_P(EveryOp, IsRefusedByNameWhereItIsNotDefined) {
  const Tensor x = upload(vector_of(dtype, {1}));
  std::size_t refused = 0;
  for (const Op& op : all_ops()) {
    if (op.accepts(dtype)) continue;
    EXPECT_THAT(error_of([&] { op.apply(Tensors(op.arity, x)); }),
                testing::AllOf(testing::HasSubstr(std::string(op.name)),
                               testing::HasSubstr(to_string(dtype))));
    ++refused;
  }
  EXPECT_EQ(refused, dtype == bool_ ? 7 : is_float(dtype) ? 6 : 0);
}

INSTANTIATE_TEST_SUITE_P(, EveryOp, testing::ValuesIn(kDTypes), dtype_name);

using SameBits = OpsTest;

TEST_P(SameBits, Unfused) { expect_same_as_fused(run_all({.fuse = false})); }

TEST_P(SameBits, WithOneOperandConstant) {
  // An op that turns this dtype into f32 is tested as f32.
  std::erase_if(ops, [&](const Op& op) {
    return op.arity != 2 || (!is_float(dtype) && op.name != "divide" &&
                             elementwise(op.name, {inputs[0], inputs[0]}).truth.dtype == float32);
  });
  const Arrays operands{Array{dtype, {std::ssize(notable), 1}, notable}, inputs[0]};
  const Arrays results = run(
      [&](const Tensors& x) {
        Tensors outputs;
        for (const Op& op : ops) {
          outputs.insert(outputs.end(), {op.apply({x[0], x[1]}), op.apply({x[1], x[0]})});
          for (const Real value : notable) {
            const Tensor constant = literal(scalar_of(dtype, value));
            outputs.insert(outputs.end(), {op.apply({constant, x[1]}), op.apply({x[1], constant})});
          }
        }
        return outputs;
      },
      operands);

  auto next = results.begin();
  for (const Op& op : ops) {
    const Array& on_left = *next++;
    const Array& on_right = *next++;
    for (std::int64_t k = 0; k < std::ssize(notable); ++k) {
      const std::vector<Subscript> row{{Subscript::Form::position, k}};
      const std::string constant = text_of(notable[k]);
      EXPECT_TRUE(same(*next++, subscripted(on_left, row), {inputs[0]}))
          << op.name << "(" << constant << ", x)";
      EXPECT_TRUE(same(*next++, subscripted(on_right, row), {inputs[0]}))
          << op.name << "(x, " << constant << ")";
    }
  }
}

TEST_P(SameBits, WithAllOperandsConstant) {
  Random random(1);
  // NVRTC takes half a minute over a hundred cases.
  const int cases = exhaustive() && !on_cuda() ? 100 : 12;
  for (Array& input : inputs) {
    input = tabulate(dtype, {cases}, [&](const Ints&) {
      return random.one_in(2) ? random.pick(edges) : random_value(random, dtype);
    });
  }
  // The two zeros in both orders, which compilers' own folding takes for equal.
  for (int k = 0; k < 2; ++k) {
    inputs[1].values[k] = notable[k];
    inputs[2].values[k] = notable[1 - k];
  }
  expect_same_as_fused(run(
      [&](const Tensors&) {
        std::vector<Tensors> columns(ops.size());
        for (int k = 0; k < cases; ++k) {
          Tensors constants;
          for (const Array& input : inputs)
            constants.push_back(literal(scalar_of(dtype, input.values[k])));
          const Tensors results = apply_all(constants);
          for (std::size_t i = 0; i < ops.size(); ++i) columns[i].push_back(results[i]);
        }
        Tensors outputs;
        for (const Tensors& column : columns) outputs.push_back(lined_up(column));
        return outputs;
      },
      {}));
}

INSTANTIATE_TEST_SUITE_P(, SameBits, testing::ValuesIn(dtypes_to_test()), dtype_name);

using Eager = OpsTest;

TEST_P(Eager, GivesTheBitsOfATrace) { expect_same_as_fused(download(apply_all(upload(inputs)))); }

INSTANTIATE_TEST_SUITE_P(, Eager, testing::Values(float32), dtype_name);

}  // namespace
}  // namespace jit::test
