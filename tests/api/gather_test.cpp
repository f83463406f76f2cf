#include "api/op_check.h"

namespace jit::test {
namespace {

TEST(Gather, Takes) {
  check_ops(counting({3, 2}), [](const Tensor& x, Expect& expect) {
    expect(take(x, tensor({2, -3, 2}), 0), {3, 2}, {4, 5, 0, 1, 4, 5});
    expect(take(x, tensor<std::uint8_t>({1, 0}, {2, 1}), -1), {3, 2, 1}, {1, 0, 3, 2, 5, 4});
    expect(take(x, tensor<std::int64_t>({5, 1})), {2}, {5, 1});
    expect(take(x, -1, 0), {2}, {4, 5});
    expect(take(x, zeros({0}, int32), 0), {0, 2}, {});
    expect(take_along_axis(x, tensor({1, 0, -1}, {3, 1})), {3, 1}, {1, 2, 5});
    expect(take_along_axis(x, tensor({2, 0}, {2, 1}), 0), {2, 2}, {4, 5, 0, 1});
    expect(take_along_axis(x[Slice{2}], tensor({1, 0}, {2, 1}), 1), {2, 1}, {5, 4});
    expect(take_along_axis(x, argmin(x, 1, true), 1), {3, 1}, {0, 2, 4});
  });
}

TEST(Gather, Scatters) {
  check_ops(counting({3, 2}), [](const Tensor& x, Expect& expect) {
    const Tensor ids = tensor({2, 0, -1});
    expect(scatter(x, ids, x + 10, 0), {3, 2}, {12, 13, 2, 3, 14, 15});
    expect(scatter_add(x, ids, x, 0), {3, 2}, {2, 4, 2, 3, 8, 11});
    expect(scatter_add(x, expand_dims(ids, 1), x[1], 0), {3, 2}, {2, 4, 2, 3, 8, 11});
    expect(scatter(x, tensor({1, 0, 1}, {3, 1}), -1, 1), {3, 2}, {0, -1, -1, 3, 4, -1});
    expect(scatter(x, 0, 7, -1), {3, 2}, {7, 1, 7, 3, 7, 5});
    expect(scatter(x, zeros({0}, int32), 7, 0), {3, 2}, {0, 1, 2, 3, 4, 5});
    expect(scatter_add(zeros({3}, int32), ids, 1), {3}, {1, 0, 2}, int32);
    expect(scatter_add(full({3}, 2048, float16), ids, 1), {3}, {2048, 2048, 2050}, float16);
    expect(x, {3, 2}, {0, 1, 2, 3, 4, 5});
  });
}

TEST(Gather, OneHot) {
  check_ops(tensor({2, 0, -2}), [](const Tensor& x, Expect& expect) {
    expect(one_hot(x, 3), {3, 3}, {0, 0, 1, 1, 0, 0, 0, 1, 0}, int64);
    expect(nn::one_hot(x[0], 4, float32), {4}, {0, 0, 1, 0});
  });
}

TEST(Gather, EveryIndexIsChecked) {
  const Tensor x = counting({3, 2});
  const Tensor bad = tensor({0, 3, 1});
  const Tensor column = expand_dims(bad, 1);
  const auto fails_here = [](SourceLine where = SourceLine()) {
    return AllOf(HasSubstr("out of range"), HasSubstr(line(0, where)));
  };
  EXPECT_THAT(error_of([&] { floats(take(x, bad, 0)); }), fails_here());
  EXPECT_THAT(error_of([&] { floats(take(x, -1 - bad, 0)); }), fails_here());
  EXPECT_THAT(error_of([&] { floats(take_along_axis(x, column, 0)); }), fails_here());
  EXPECT_THAT(error_of([&] { floats(scatter(x, bad, 1, 0)); }), fails_here());
  EXPECT_THAT(error_of([&] { floats(scatter_add(x, bad, 1, 0)); }), fails_here());
  EXPECT_THAT(error_of([&] { floats(one_hot(bad, 3)); }), fails_here());
  EXPECT_THAT(error_of([&] { floats(nn::cross_entropy(x, bad)); }), fails_here());
  EXPECT_THAT(floats(take(x, tensor({2, 0, 1}), 0)), ElementsAre(4, 5, 0, 1, 2, 3));
}

TEST(Gather, OneCompilationServesEverySize) {
  check_one_compilation(
      {{3, 5, 4}, {1, 1, 4}, {0, 2, 4}, {2, 0, 4}, {7, 9, 4}}, [](const Tensor& x) {
        const Tensor ids = argmax(x, -1);
        const Tensor table = reshape(arange(16, float32, x.device()), {4, 4});
        return std::vector{take(table, ids, 0), take_along_axis(x, expand_dims(ids, -1)),
                           scatter_add(table, reshape(ids, {-1}), reshape(x, {-1, 4}), 0),
                           one_hot(ids, x.shape()[1] + 4)};
      });
}

}  // namespace
}  // namespace jit::test
