#include "numerics/checker.h"
#include "numerics/examples.h"
#include "numerics/reference/rearrange.h"
#include "numerics/samples.h"
#include "support/support.h"

// Wide and deep graphs: nothing may recurse, pass the limit on arguments, or grow exponentially.

namespace jit::test {
namespace {

TEST(GraphSize, AConcatOfAThousandInputs) {
  Random random(1);
  Arrays parts;
  for (int i = 0; i < (on_cuda() && !exhaustive() ? 130 : 1000); ++i) {
    parts.push_back(random_array(random, float32, {2, i % 3}));
  }
  const Array joined = run([](const Tensors& x) { return Tensors{concat(x, 1)}; }, parts)[0];
  EXPECT_TRUE(same(joined, concatenated(parts, 1)));
}

/// Such views do not compose into a short formula: each doubles the last one's.
TEST(GraphSize, AChainOfReshapesAndTransposes) {
  const int length = exhaustive() ? 5000 : 300;
  const std::vector<Ints> shapes{{6, 35}, {10, 21}, {15, 14}, {7, 30}};
  Array expected = download(counting({210}));
  const Array x = expected;
  for (int i = 0; i < length; ++i) expected = permuted(reshaped(expected, shapes[i % 4]), {1, 0});
  const auto chain = [&](Tensors t) {
    for (int i = 0; i < length; ++i) t[0] = matrix_transpose(reshape(t[0], shapes[i % 4]));
    return t;
  };
  EXPECT_TRUE(same(run(chain, {x})[0], expected));
}

TEST(GraphSize, AChainOfViewsThatCancel) {
  const auto function = trace([](Tensor x) {
    for (int i = 0; i < 2500; ++i) x = matrix_transpose(flip(reshape(reshape(x, {-1}), x.shape())));
    return x + 1;
  });
  for (const int rows : {2, 3}) {
    EXPECT_EQ(floats(function(counting({rows, 5}))), floats(counting({rows, 5}) + 1));
    EXPECT_EQ(function.report().steps.launches, 1);
  }
}

/// Each step reads the last at several places, so that fusing all would take 2^n reads.
TEST(GraphSize, AChainOfStencilsReductionsAndLookups) {
  const auto chain = [](Tensors t) {
    Tensor& x = t[0];
    for (int i = 0; i < (exhaustive() ? 200 : on_cuda() ? 4 : 12); ++i) {
      x = x + matrix_transpose(x) + pad(x, 1)[{Slice{2}, Slice{0, -2}}];
      x = x - max(x, i % 2, true);
      x = x + take_along_axis(x, x % 5, 0);
    }
    return t;
  };
  Random random(1);
  const Array x = random_array(random, int32, {5, 5});
  EXPECT_TRUE(same(run(chain, {x})[0], download(chain({upload(x)})[0])));
}

}  // namespace
}  // namespace jit::test
