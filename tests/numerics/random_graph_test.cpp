#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <string>

#include "numerics/graph/differentiate.h"
#include "numerics/graph/generator.h"
#include "numerics/graph/shrink.h"
#include "numerics/graph/survey.h"
#include "numerics/graph/verify.h"
#include "numerics/reference/reduction.h"
#include "support/support.h"

namespace jit::test {
namespace {

auto seeds_of(Style style) {
  return testing::Range(0, seeds_for_coverage(style) * (!exhaustive() ? 1 : simulated() ? 5 : 40));
}

void expect_passes(const Graph& graph, testing::AssertionResult (*check)(const Graph&)) {
  if (check(graph)) return;
  const Graph least = shrunk(graph, [&](const Graph& smaller) { return !check(smaller); });
  ADD_FAILURE() << check(least).message() << "which is shrunk from\n" << graph.text();
}

void expect_verified(const Graph& graph) {
  expect_passes(graph, [](const Graph& any) { return verify(any); });
}

/// Run one seed with `--gtest_filter='*RandomGraph*/SEED'`.
using RandomGraph = testing::TestWithParam<int>;
using RandomDenseGraph = testing::TestWithParam<int>;
using RandomGraphGradient = testing::TestWithParam<int>;
using RandomImageGraph = testing::TestWithParam<int>;

TEST_P(RandomGraph, FusedUnfusedAndReferenceAgree) {
  expect_verified(random_graph(Style::elementwise, GetParam()));
}

TEST_P(RandomDenseGraph, FusedUnfusedAndReferenceAgree) {
  expect_verified(random_graph(Style::dense, GetParam()));
}

TEST_P(RandomGraphGradient, AgreesWithFiniteDifferences) {
  expect_passes(random_graph(Style::differentiable, GetParam()), verify_gradient);
}

TEST_P(RandomImageGraph, FusedUnfusedAndReferenceAgree) {
  expect_verified(random_graph(Style::images, GetParam()));
}

TEST_P(RandomImageGraph, HasAGradientThatAgreesWithFiniteDifferences) {
  expect_passes(random_graph(Style::differentiable_images, GetParam()), verify_gradient);
}

// On a GPU each convolution is several kernels to compile.
INSTANTIATE_TEST_SUITE_P(Seeds, RandomImageGraph,
                         simulated() && !exhaustive() ? testing::Range(0, 1)
                                                      : seeds_of(Style::images));
INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraph, seeds_of(Style::elementwise));
INSTANTIATE_TEST_SUITE_P(Seeds, RandomDenseGraph, seeds_of(Style::dense));
INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraphGradient, seeds_of(Style::differentiable));

TEST(Verify, CatchesAWrongOpAndOneThatIsWrongOnlyWhenFused) {
  const auto with_sum = [](double unfused_excess, double fused_excess) {
    Graph graph(1, 10);
    const int x = graph.add(input_node({{vector_of(float32, {0.5, 1.25, 3})}}));
    const auto traces = std::make_shared<int>();  // the fused form is traced first
    const auto build = [=](const Tensors& t) {
      return sum(t[0]) + ((*traces)++ == 0 ? fused_excess : unfused_excess);
    };
    const auto evaluate = [](const Arrays& a) { return reduced("sum", a[0], {0}); };
    graph.add({"sum", {x}, build, evaluate, true});
    graph.add_output(x);
    return std::string(verify(graph).message());
  };
  EXPECT_EQ(with_sum(0, 0), "");
  EXPECT_THAT(with_sum(1e-5, 0), HasSubstr("%1 = sum differs from the reference, unfused"));
  EXPECT_THAT(with_sum(0, 1e-5), HasSubstr("%1 = sum differs from the reference, fused"));
}

TEST(Verify, CatchesAGradientThatIsSlightlyWrongInOneElement) {
  const auto with_error = [](double error) {
    Graph graph(1, 10);
    const int x = graph.add(input_node({{vector_of(float64, {0.5, 1.25, 3})}}));
    const auto build = [=](const Tensors& t) {
      return t[0] + where(t[0] > 2, error * (t[0] - stop_gradient(t[0])), 0);
    };
    graph.add({"same", {x}, build, [](const Arrays& a) { return Expected{a[0]}; }});
    return std::string(verify_gradient(graph).message());
  };
  EXPECT_EQ(with_error(0), "");
  EXPECT_THAT(with_error(1e-4), HasSubstr("by the gradient"));
}

TEST(Verify, LeavesOutKinksButNotTiesThatMoveTogether) {
  Graph graph(1, 10);
  const int x = graph.add(input_node({{vector_of(float64, {0, 1.25})}}));
  Survey survey;
  const auto is_smooth = [&](std::string_view op, std::vector<int> operands) {
    graph.add(op_node(op_named(op), std::move(operands)));
    return survey.extend(graph);
  };
  EXPECT_TRUE(is_smooth("maximum", {x, x}));
  EXPECT_FALSE(is_smooth("abs", {x}));
  EXPECT_FALSE(is_smooth("exp", {graph.size() - 1}));
  EXPECT_FALSE(is_smooth("floor", {x}));
  EXPECT_TRUE(is_smooth("subtract", {x, x}));
  EXPECT_FALSE(is_smooth("sqrt", {graph.size() - 1}));
}

TEST(Generator, GradientsPassThroughMostOpsOfADifferentiableGraph) {
  int ops = 0;
  int active = 0;
  for (int seed = 0; seed < 3; ++seed) {
    const Graph graph = random_graph(Style::differentiable, seed);
    Survey survey;
    EXPECT_TRUE(survey.extend(graph));
    for (int i = 0; i < graph.size(); ++i) {
      if (!graph.nodes()[i].arguments.empty()) continue;
      ++ops;
      active += survey[i].is_active ? 1 : 0;
    }
  }
  EXPECT_GT(active * 3, ops * 2);
}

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

/// A graph whose values are all NaN, or whose bounds allow anything, would pass whatever happened.
TEST(Generator, DenseGraphsHaveTheAwkwardSizesAndExactAnswers) {
  std::set<std::int64_t> sizes;
  int sums = 0;
  int exact_sums = 0;
  std::int64_t elements = 0;
  std::int64_t nans = 0;
  for (int seed = 0; seed < seeds_for_coverage(Style::dense); ++seed) {
    const Graph graph = random_graph(Style::dense, seed);
    for (int i = 0; i < graph.size(); ++i) {
      sums += graph.nodes()[i].reorders ? 1 : 0;
      exact_sums += graph.nodes()[i].reorders && !graph.may_vary(i) ? 1 : 0;
      for (int call = 0; call < graph.calls(); ++call) {
        const Array& value = graph.estimate(i, call);
        sizes.insert(value.shape.begin(), value.shape.end());
        elements += std::ssize(value.values);
        nans += std::ranges::count_if(value.values, [](Real x) { return std::isnan(x); });
      }
    }
  }
  for (const int size : {0, 1, 7, 16, 17}) EXPECT_TRUE(sizes.contains(size)) << size;
  EXPECT_GT(*sizes.rbegin(), 128);
  EXPECT_GT(exact_sums * 3, sums);
  EXPECT_LT(nans * 5, elements);
}

}  // namespace
}  // namespace jit::test
