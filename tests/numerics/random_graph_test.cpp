#include <set>
#include <string>

#include "numerics/graph/generator.h"
#include "numerics/graph/verify.h"
#include "support/support.h"

namespace jit::test {
namespace {

int seed_count() { return seeds_for_coverage() * (!exhaustive() ? 1 : simulated() ? 5 : 40); }

/// Run one seed with `--gtest_filter='*RandomGraph*/SEED'`.
using RandomGraph = testing::TestWithParam<int>;

TEST_P(RandomGraph, FusedUnfusedAndReferenceAgree) {
  EXPECT_TRUE(verify(random_graph(GetParam()), {.fuse = false})) << "seed " << GetParam();
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraph, testing::Range(0, seed_count()));

TEST(Generator, GivesTheSameGraphForTheSameSeed) {
  EXPECT_EQ(random_graph(7).text(), random_graph(7).text());
  EXPECT_NE(random_graph(7).text(), random_graph(8).text());
}

TEST(Generator, CoversEveryOpAndDTypeAndTheAwkwardSizes) {
  std::set<std::string> texts;
  std::set<DType> dtypes;
  std::set<std::int64_t> sizes;
  for (int seed = 0; seed < seeds_for_coverage(); ++seed) {
    const Graph graph = random_graph(seed);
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
