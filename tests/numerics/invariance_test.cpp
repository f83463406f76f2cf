#include <cmath>

#include "numerics/checker.h"
#include "numerics/reference/indexing.h"
#include "numerics/samples.h"
#include "numerics/transfer.h"
#include "support/support.h"

// An element's bits depend on its operands alone: not on its place, the threads or earlier calls.

namespace jit::test {
namespace {

Tensors formulas(const Tensors& x) {
  return {tanh(x[0]) * exp(x[0]) + x[0] * x[0], sin(x[0] * 1e6) - log(abs(x[0]))};
}

Array random_vector(std::int64_t size) {
  Random random(1);
  return tabulate(float32, {size}, [&](const Ints&) { return random_value(random, float32); });
}

void expect_all_same(const Arrays& actual, const Arrays& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(same(actual.at(i), expected[i]));
}

TEST(Invariance, ToLengthAndAlignment) {
  const auto function = trace(formulas);
  const Array x = random_vector(200);
  const Arrays whole = download(function({upload(x)}));
  for (std::int64_t size = 0; size <= 140; ++size) {
    SCOPED_TRACE(size);
    const std::int64_t start = size % 17;
    const std::vector<Subscript> part{{.start = start, .stop = start + size}};
    expect_all_same(download(function({upload(subscripted(x, part), {.offset = start})})),
                    {subscripted(whole[0], part), subscripted(whole[1], part)});
  }
}

TEST(Invariance, ToTheNumberOfThreads) {
  const auto function = trace(formulas);
  const Tensor x = upload(random_vector(simulated() ? 4099 : 300007));
  configure({.threads = 3});
  const Arrays shared = download(function({x}));
  configure({.threads = 1});
  expect_all_same(download(function({x})), shared);
}

TEST(Invariance, ALaterCallLeavesAResultIntact) {
  const auto function = trace(formulas);
  const Array x = random_vector(67);
  const Tensor input = upload(x);
  const Tensors first = function({input});
  const Arrays before = download(first);
  function(function(first))[0].wait();
  expect_all_same(download(first), before);
  EXPECT_TRUE(same(download(input), x));
}

TEST(Invariance, TheTwoZerosAreDifferentKeys) {
  const Tensor one = upload(vector_of(float32, {1}));
  const auto by_static = trace([](Tensor x, Static<double> zero) { return x / *zero; });
  const auto by_number = trace([](Tensor x, Tensor zero) { return x / zero; });
  for (const double zero : {0.0, -0.0, 0.0}) {
    const Array infinity = vector_of(float32, {std::copysign(kInf, zero)});
    EXPECT_TRUE(same(download(by_static(one, zero)), infinity));
    EXPECT_TRUE(same(download(by_number(one, zero)), infinity));
    EXPECT_TRUE(same(download(one / zero), infinity));
  }
}

TEST(FastMath, GivesUpTheRulesOnlyWhereItIsAskedFor) {
  const auto body = [](const Tensors& x) { return Tensors{x[0] * 0, x[0] - x[0]}; };
  const Array x = vector_of(float32, {kInf, 2});
  const Array algebra = vector_of(float32, {0, 0});
  const Array strict = vector_of(float32, {kNan, 0});
  expect_all_same(run(body, {x}, {.fast_math = true}), {algebra, algebra});
  expect_all_same(run(body, {x}), {strict, strict});
}

}  // namespace
}  // namespace jit::test
