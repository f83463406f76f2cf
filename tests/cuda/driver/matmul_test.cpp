// Matmuls through cuBLASLt: what its descriptors must get right, on any GPU.

#include <cmath>

#include "cuda/client.h"
#include "cuda/matrices.h"

namespace jit::test {
namespace {

using View = std::function<Tensor(const Tensor&)>;

class Matmul : public testing::TestWithParam<DType> {
 protected:
  static Tensor matrix(const Shape& shape) { return small_matrix(shape, GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(, Matmul, testing::Values(float16, bfloat16, float32, float64),
                         [](const auto& dtype) { return to_string(dtype.param); });

/// The views are taken inside the trace, so that the library gets their strides and no copy.
void expect_product_of_views(const Tensor& x, const View& left, const Tensor& y,
                             const View& right) {
  const auto f = trace([&](Tensor a, Tensor b) { return matmul(left(a), right(b)); });
  const Device cpu = Device::cpu();
  EXPECT_EQ(floats(f(x, y)), product_of(left(x.to(cpu)), right(y.to(cpu)))) << f.dump(Stage::plan);
  EXPECT_EQ(f.report().steps.launches, 1) << f.dump(Stage::plan);
}

TEST_P(Matmul, TakesSlicesOfEitherOperandTransposed) {
  const Tensor x = matrix({40, 40});
  const auto views = [](int rows, int columns) {
    return std::array<View, 2>{
        [=](const Tensor& x) { return x[{Slice{0, rows}, Slice{8, 8 + columns}}]; },
        [=](const Tensor& x) {
          return matrix_transpose(x)[{Slice{1, 1 + rows}, Slice{0, columns}}];
        }};
  };
  for (const auto [m, k, n] :
       {std::array{5, 7, 3}, {32, 16, 24}, {1, 7, 3}, {5, 2, 3}, {5, 7, 1}}) {
    for (const View& left : views(m, k)) {
      for (const View& right : views(k, n)) expect_product_of_views(x, left, x, right);
    }
  }
}

TEST_P(Matmul, TakesEachPointerAtAnyAlignment) {
  const auto f = dense_layer();
  constexpr int side = 16;
  for (int shifted = 0; shifted < 4; ++shifted) {
    for (const int offset : {0, 1, 2, 4, 8}) {
      const auto square = [&](int operand) {
        const int start = operand == shifted ? offset : 0;
        return matrix({side * side + 8})[Slice{start, start + side * side}].reshape({side, side});
      };
      const Tensor x = square(0);
      const Tensor w = square(1);
      const Tensor bias = square(2)[0];
      const Tensor y = square(3);
      f.call_into(y, x, w, bias);
      EXPECT_EQ(floats(y), product_of(x, w, floats(bias))) << shifted << " by " << offset;
    }
  }
  EXPECT_EQ(f.report().compilations, 1);
}

TEST_P(Matmul, TakesBatchesAtOddStridesAndBroadcastsThem) {
  const Tensor x = matrix({3, 16 * 16 + 1});
  const View odd = [](const Tensor& x) { return x[{Slice{}, Slice{0, -1}}].reshape({3, 16, 16}); };
  const View whole = [](const Tensor& x) { return x; };
  expect_product_of_views(x, odd, matrix({3, 16, 16}), whole);
  expect_product_of_views(matrix({16, 16}), whole, x, odd);
}

TEST_P(Matmul, TakesMoreBatchesThanAGridHasLayers) {
  const Tensor a = matrix({65536 + 3, 2, 3});
  const Tensor b = matrix({65536 + 3, 3, 2});
  const Tensor bias = matrix({2});
  EXPECT_TRUE(floats(dense_layer()(a, b, bias)) == product_of(a, b, floats(bias)));
}

TEST_P(Matmul, OfNothingIsZeros) {
  const auto f = dense_layer({.symbolic_axes = {{0, 1}, {1, 0}}});
  const Tensor bias = matrix({3});
  f(matrix({1, 4}), matrix({4, 3}), bias).wait();  // and leaves its result in the pool
  EXPECT_EQ(floats(f(matrix({1, 0}), matrix({0, 3}), bias)), floats(bias));
}

TEST_P(Matmul, SumsInAtLeastF32EvenWhenItSplitsTheSum) {
  // The first half sums to far more than f16 holds, and the second takes all but 3 away again.
  constexpr int depth = 1 << 14;
  std::vector<float> terms(depth, 255);
  std::fill(terms.begin() + depth / 2, terms.end(), -255);
  terms.back() += 3;
  const Tensor a = broadcast_to(tensor(terms).astype(GetParam()), {8, depth}).copy();
  EXPECT_EQ(floats(matmul(a, ones({depth, 8}, GetParam()))), Floats(64, 3));
}

// cuBLASLt does not promise this, and has other kernels for other shapes.
TEST_P(Matmul, ReluKeepsNan) {
  const auto with_bias =
      trace([](Tensor x, Tensor w, Tensor b) { return nn::relu(matmul(x, w) + b); },
            {.symbolic_axes = {{0, 0}, {0, 1}, {1, 0}, {1, 1}, {2, 0}}, .tf32 = true});
  const auto without = trace([](Tensor x, Tensor w) { return nn::relu(matmul(x, w)); },
                             {.symbolic_axes = {{0, 0}, {0, 1}, {1, 0}, {1, 1}}});
  const auto matrix_of = [](float first, int rows, int columns) {
    Floats values(std::size_t{1} * rows * columns);
    values[0] = first;
    return tensor(values, {rows, columns}, Device::cpu()).astype(GetParam()).to(Device::cuda());
  };
  const std::vector<int> sizes = simulated() ? std::vector{1, 7} : std::vector{1, 7, 64, 250, 2048};
  for (const int m : sizes) {
    for (const int n : sizes) {
      for (const int k : {1, 7, 128, 4096}) {
        const Tensor x = matrix_of(NAN, m, k);
        const Tensor w = matrix_of(1, k, n);
        for (const Tensor& y : {with_bias(x, w, matrix_of(1, 1, n)[0]), without(x, w)})
          EXPECT_TRUE(std::isnan(y[0][0].item<float>())) << m << " x " << k << " x " << n;
      }
    }
  }
}

TEST(MatmulOfF32, KeepsAllBitsUnlessAskedForTf32) {
  constexpr float fine = 1 + 0x1p-14F;
  const Tensor x = full({256, 256}, fine);
  const Tensor w = eye(256);
  const Tensor bias = zeros({256});
  EXPECT_EQ(floats(dense_layer()(x, w, bias)[0]), Floats(256, fine));
  EXPECT_EQ(floats(dense_layer({.tf32 = true})(x, w, bias)[0]), Floats(256, 1));
}

TEST(MatmulOfF32, RepeatsItsBits) {
  const Tensor a = sin(counting({4, 8192}));
  const Tensor b = cos(counting({8192, 4}));
  const Floats first = floats(matmul(a, b));
  for (int round = 0; round < 5; ++round) EXPECT_EQ(floats(matmul(a, b)), first);
}

class MatmulOnAStream : public Embedded, public testing::WithParamInterface<unsigned> {
 protected:
  // Deep enough for the sum to be split, which takes a workspace.
  static constexpr int kDepth = 8192;

  Floats expected() const { return product_of(x, w, floats(bias)); }

  const Stream stream{GetParam()};
  const Memory input{Floats(4 * kDepth, 0)};
  const Memory output{Floats(16, -1)};
  const Tensor x = input.borrow().reshape({4, kDepth});
  const Tensor y = output.borrow().reshape({4, 4});
  const Tensor w = small_matrix({kDepth, 4});
  const Tensor bias = small_matrix({4});
};

INSTANTIATE_TEST_SUITE_P(, MatmulOnAStream,
                         testing::Values(CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING));

// Alone in its process, this starts cuBLASLt during the capture.
TEST_P(MatmulOnAStream, IsCapturedOnItsFirstCall) {
  const Graph graph(stream, [&] { dense_layer().call_into(y, x, w, bias); });
  release_memory();
  EXPECT_EQ(output.peek(), Floats(16, -1));
  for (int replay = 0; replay < 2; ++replay) {
    stream.write(input.data(), small_numbers(4 * kDepth));
    graph.launch(stream);
    const Floats result = stream.read(output.data(), 16);
    EXPECT_EQ(result, expected());
  }
}

TEST_P(MatmulOnAStream, RunsInItsOrder) {
  const auto f = dense_layer();
  const Memory source(small_numbers(4 * kDepth));
  const StreamScope scope(stream.handle());
  stream.copy(input.data(), source.data(), 4 * kDepth);
  f.call_into(y, x, w, bias);
  const Floats result = stream.read(output.data(), 16);
  EXPECT_EQ(result, expected());
}

}  // namespace
}  // namespace jit::test
