#include "support/support.h"

namespace jit::test {
namespace {

/// Each creation function must give the same inside a trace as outside.
void expect_creates(const std::function<Tensor()>& make, DType dtype, const Shape& shape,
                    const std::vector<float>& values, SourceLine where = SourceLine()) {
  SCOPED_TRACE(line(0, where));
  for (const Tensor& x : {make(), trace(make)()}) {
    EXPECT_EQ(x.dtype(), dtype);
    EXPECT_EQ(x.shape(), shape);
    EXPECT_EQ(x.device(), default_device());
    EXPECT_EQ(floats(x), values);
  }
}

TEST(Creation, Fills) {
  expect_creates([] { return zeros({2}, uint8); }, uint8, {2}, {0, 0});
  expect_creates([] { return ones({}); }, float32, {}, {1});
  expect_creates([] { return ones({2, 0}, bool_); }, bool_, {2, 0}, {});
  expect_creates([] { return full({1, 2}, 7); }, int64, {1, 2}, {7, 7});
  expect_creates([] { return full({2, 2}, tensor({1.5, 2.5}), float16); }, float16, {2, 2},
                 {1.5, 2.5, 1.5, 2.5});
  expect_creates([] { return asarray(2.5); }, float32, {}, {2.5});
  expect_creates([] { return asarray(tensor({2.5}), int8); }, int8, {1}, {2});
}

TEST(Creation, FillsLikeAnother) {
  const Tensor like = tensor({1, 2});
  expect_creates([&] { return zeros_like(like); }, int32, {2}, {0, 0});
  expect_creates([&] { return ones_like(like, float64); }, float64, {2}, {1, 1});
  expect_creates([&] { return full_like(like, 4.7); }, int32, {2}, {4, 4});
  EXPECT_EQ(empty_like(like).shape(), like.shape());
  EXPECT_EQ(trace([](Tensor x) { return empty_like(x); })(like).dtype(), int32);
}

TEST(Creation, Ranges) {
  expect_creates([] { return arange(3); }, int64, {3}, {0, 1, 2});
  expect_creates([] { return arange(5, 0, -2, int8); }, int8, {3}, {5, 3, 1});
  expect_creates([] { return arange(4, 2); }, int64, {0}, {});
  expect_creates([] { return arange(0, 1, 0.25); }, float32, {4}, {0, 0.25, 0.5, 0.75});
  expect_creates([] { return linspace(1, 2, 3); }, float32, {3}, {1, 1.5, 2});
  expect_creates([] { return linspace(1, 2, 1); }, float32, {1}, {1});
  expect_creates([] { return linspace(0, 1, 2, float64, {}, false); }, float64, {2}, {0, 0.5});
  EXPECT_EQ(linspace(0.1, 0.7, 7, float64)[-1].item<double>(), 0.7);
}

TEST(Creation, Matrices) {
  expect_creates([] { return eye(2); }, float32, {2, 2}, {1, 0, 0, 1});
  expect_creates([] { return eye(2, 3, 1, bool_); }, bool_, {2, 3}, {0, 1, 0, 0, 0, 1});
  expect_creates([] { return tril(counting({2, 2}) + 1); }, float32, {2, 2}, {1, 0, 3, 4});
  expect_creates([] { return triu(ones({2, 1, 2}, int8), 1); }, int8, {2, 1, 2}, {0, 1, 0, 1});
}

TEST(Creation, Grids) {
  const std::vector axes{counting({3}), counting({2})};
  expect_creates([&] { return meshgrid(axes)[0]; }, float32, {2, 3}, {0, 1, 2, 0, 1, 2});
  expect_creates([&] { return meshgrid(axes, "ij")[0]; }, float32, {3, 2}, {0, 0, 1, 1, 2, 2});
  expect_creates([&] { return broadcast_to(axes[1], {2, 2}); }, float32, {2, 2}, {0, 1, 0, 1});
  expect_creates([&] { return broadcast_to(3, {2}); }, int64, {2}, {3, 3});
}

TEST(Creation, RefusesBadArguments) {
  EXPECT_THAT(error_of([] { tensor({1, 2, 3}, {2, 2}); }), FailsHere("needs 4 values, got 3"));
  EXPECT_THAT(error_of([] { zeros({2, -1}); }), FailsHere("negative size"));
  EXPECT_THAT(error_of([] { arange(0, 1, 0); }), FailsHere("step cannot be 0"));
  EXPECT_THAT(error_of([] { arange(0, INFINITY); }), FailsHere("overflows"));
  EXPECT_THAT(error_of([] { arange(ones({})); }), FailsHere("not tensors"));
  EXPECT_THAT(error_of([] { tril(ones({3})); }), FailsHere("at least 2 axes"));
  EXPECT_THAT(error_of([] { meshgrid({}, "yx"); }), FailsHere("indexing must be"));
  EXPECT_THAT(error_of([] { broadcast_to(ones({3}), {2}); }), FailsHere("[3] does not"));
  EXPECT_THAT(error_of([] { full({2}, ones({3})); }), FailsHere("[3] does not"));
}

}  // namespace
}  // namespace jit::test
