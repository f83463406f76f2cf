#include <algorithm>
#include <set>
#include <string>

#include "numerics/graph/generator.h"
#include "numerics/graph/shrink.h"
#include "numerics/graph/verify.h"
#include "support/support.h"

namespace jit::test {
namespace {

auto seeds_of(Style style) {
  return testing::Range(0, seeds_for_coverage(style) * (!exhaustive() ? 1 : simulated() ? 5 : 40));
}

void expect_verified(const Graph& graph) {
  if (verify(graph)) return;
  const Graph least = shrunk(graph, [](const Graph& smaller) { return !verify(smaller); });
  ADD_FAILURE() << verify(least).message() << "which is shrunk from\n" << graph.text();
}

/// Run one seed with `--gtest_filter='*RandomGraph*/SEED'`.
using RandomGraph = testing::TestWithParam<int>;
using RandomDenseGraph = testing::TestWithParam<int>;

TEST_P(RandomGraph, FusedUnfusedAndReferenceAgree) {
  expect_verified(random_graph(Style::elementwise, GetParam()));
}

TEST_P(RandomDenseGraph, FusedUnfusedAndReferenceAgree) {
  expect_verified(random_graph(Style::dense, GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraph, seeds_of(Style::elementwise));
INSTANTIATE_TEST_SUITE_P(Seeds, RandomDenseGraph, seeds_of(Style::dense));

TEST(Generator, GivesTheSameGraphForTheSameSeed) {
  for (const Style style : {Style::elementwise, Style::dense}) {
    EXPECT_EQ(random_graph(style, 6).text(), random_graph(style, 6).text());
    EXPECT_NE(random_graph(style, 6).text(), random_graph(style, 8).text());
  }
}

TEST(Generator, ShrinksAFailureToItsCause) {
  const auto has_matmul = [](const Graph& graph) {
    return std::ranges::count(graph.nodes(), "matmul", &Node::text) > 0;
  };
  int seed = 0;
  while (!has_matmul(random_graph(Style::dense, seed))) ++seed;
  const Graph least = shrunk(random_graph(Style::dense, seed), has_matmul);
  EXPECT_EQ(least.calls(), 1);
  EXPECT_LE(least.size(), 3) << least.text();
}

TEST(Generator, CoversEveryOpAndDTypeAndTheAwkwardSizes) {
  std::set<std::string> texts;
  std::set<DType> dtypes;
  std::set<std::int64_t> sizes;
  for (int seed = 0; seed < seeds_for_coverage(Style::elementwise); ++seed) {
    const Graph graph = random_graph(Style::elementwise, seed);
    for (int i = 0; i < graph.size(); ++i) {
      texts.insert(graph.nodes()[i].text);
      dtypes.insert(graph.estimate(i).dtype);
      for (const Argument& argument : graph.nodes()[i].arguments) {
        sizes.insert(argument.array.shape.begin(), argument.array.shape.end());
      }
    }
  }
  for (const Op& op : all_ops()) EXPECT_TRUE(texts.contains(std::string(op.name))) << op.name;
  EXPECT_EQ(dtypes.size(), kDTypes.size());
  for (const int size : {0, 1, 7, 64, 131}) EXPECT_TRUE(sizes.contains(size)) << size;
}

}  // namespace
}  // namespace jit::test
