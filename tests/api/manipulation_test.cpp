#include "api/op_check.h"

namespace jit::test {
namespace {

using Tensors = std::vector<Tensor>;

TEST(Manipulation, Reshapes) {
  check_ops(counting({2, 3}), [](const Tensor& x, Expect& expect) {
    expect(reshape(x, {-1, 2}), {3, 2}, {0, 1, 2, 3, 4, 5});
    expect(x.reshape({1, 6, 1}), {1, 6, 1}, {0, 1, 2, 3, 4, 5});
    expect(reshape(matrix_transpose(x), {2, -1}), {2, 3}, {0, 3, 1, 4, 2, 5});
    expect(reshape(x[{Slice{1}, Slice{2}}], {}), {}, {5});
    expect(reshape(x[Slice{0, 0}], {-1, 5}), {0, 5}, {});
    expect(reshape(2.5, {1}), {1}, {2.5});
  });
}

TEST(Manipulation, MovesAxes) {
  check_ops(counting({2, 1, 3}), [](const Tensor& x, Expect& expect) {
    expect(permute_dims(x, {2, 0, -2}), {3, 2, 1}, {0, 3, 1, 4, 2, 5});
    expect(permute_dims(x[{1, 0, 1}], {}), {}, {4});
    expect(matrix_transpose(x), {2, 3, 1}, {0, 1, 2, 3, 4, 5});
    expect(moveaxis(x, 0, -1), {1, 3, 2}, {0, 3, 1, 4, 2, 5});
    expect(moveaxis(x, {2, 1}, {0, 2}), {3, 2, 1}, {0, 3, 1, 4, 2, 5});
    expect(expand_dims(x), {1, 2, 1, 3}, {0, 1, 2, 3, 4, 5});
    expect(expand_dims(x, {-1, 1}), {2, 1, 1, 3, 1}, {0, 1, 2, 3, 4, 5});
    expect(squeeze(x, 1), {2, 3}, {0, 1, 2, 3, 4, 5});
    expect(squeeze(x[Slice{1}]), {3}, {3, 4, 5});
    expect(flip(x), {2, 1, 3}, {5, 4, 3, 2, 1, 0});
    expect(flip(x, -1), {2, 1, 3}, {2, 1, 0, 5, 4, 3});
    const Tensors both = broadcast_arrays({x[{ellipsis, 0}], x[{1, 0}]});
    expect(both[0], {2, 3}, {0, 0, 0, 3, 3, 3});
    expect(both[1], {2, 3}, {3, 4, 5, 3, 4, 5});
  });
}

TEST(Manipulation, Splits) {
  check_ops(counting({2, 4}), [](const Tensor& x, Expect& expect) {
    expect(split(x, 2)[1], {1, 4}, {4, 5, 6, 7});
    expect(split(x, 2, -1)[1], {2, 2}, {2, 3, 6, 7});
    expect(split(x, {1}, 1)[1], {2, 3}, {1, 2, 3, 5, 6, 7});
    const Tensors parts = split(x, std::vector{1, -1, 9}, 1);
    EXPECT_EQ(parts.size(), 4);
    expect(parts[1], {2, 2}, {1, 2, 5, 6});
    expect(parts[2], {2, 1}, {3, 7});
    expect(parts[3], {2, 0}, {});
    EXPECT_EQ(unstack(x).size(), 2);
    expect(unstack(x, 1).back(), {2}, {3, 7});
  });
}

TEST(Manipulation, Joins) {
  check_ops(counting({2, 2}), [](const Tensor& x, Expect& expect) {
    const Tensor column = x[{ellipsis, Slice{1}}];
    expect(concat({x, x[Slice{1}]}), {3, 2}, {0, 1, 2, 3, 2, 3});
    expect(concat({column, x[{ellipsis, Slice{2}}], x.astype(int8)}, -1), {2, 3},
           {1, 0, 1, 3, 2, 3});
    expect(concat({column, x}, {}), {6}, {1, 3, 0, 1, 2, 3});
    expect(concat({column, x, column, flip(x), x.astype(float64)}, 1), {2, 8},
           {1, 0, 1, 1, 3, 2, 0, 1, 3, 2, 3, 3, 1, 0, 2, 3}, float64);
    expect(concat({x[Slice{2}], x[Slice{2}]}), {0, 2}, {});
    expect(stack({x[1], x[0]}), {2, 2}, {2, 3, 0, 1});
    expect(stack({x, flip(x)}, -1), {2, 2, 2}, {0, 3, 1, 2, 2, 1, 3, 0});
    expect(stack({7, x[{1, 1}].astype(int8)}), {2}, {7, 3}, int8);
  });
}

TEST(Manipulation, OutsideATraceJoinsAnyNumberOfParts) {
  for (const int parts : {3, 2, 6}) {
    const Tensor x = counting({2 * parts});
    EXPECT_EQ(floats(concat(split(x, parts))), floats(x));
  }
}

TEST(Manipulation, JoinsManyParts) {
  const Tensor x = counting({exhaustive() ? 2000 : 70, 2});
  const auto reverse = [](const Tensor& rows) {
    const Tensors parts = unstack(rows);
    return stack({parts.rbegin(), parts.rend()});
  };
  EXPECT_EQ(floats(reverse(x)), floats(flip(x, 0)));
  EXPECT_EQ(floats(trace(reverse)(x)), floats(flip(x, 0)));
}

TEST(Manipulation, PadsRollsAndRepeats) {
  check_ops(counting({2, 3}), [](const Tensor& x, Expect& expect) {
    expect(pad(x, {{1, 0}, {0, 1}}, -1), {3, 4}, {-1, -1, -1, -1, 0, 1, 2, -1, 3, 4, 5, -1});
    expect(pad(x[1], 1), {5}, {0, 3, 4, 5, 0});
    expect(pad(x[Slice{2}], {{1, 0}}, x[{1, 1}]), {1, 4}, {4, 4, 4, 4});
    expect(roll(x, 1), {2, 3}, {5, 0, 1, 2, 3, 4});
    expect(roll(x, -4, 1), {2, 3}, {1, 2, 0, 4, 5, 3});
    expect(roll(x, {1, 1}, {1, 0}), {2, 3}, {5, 3, 4, 2, 0, 1});
    expect(tile(x, 2), {2, 6}, {0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5});
    expect(tile(x[1], {2, 1}), {2, 3}, {3, 4, 5, 3, 4, 5});
    expect(repeat(x, 2), {12}, {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5});
    expect(repeat(x, 2, 0), {4, 3}, {0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5});
    expect(repeat(x, 0, 1), {2, 0}, {});
  });
}

TEST(Manipulation, OutsideATraceViewsShareMemory) {
  const Tensor x = counting({2, 3, 4});
  const Tensor stepped = x[{ellipsis, Slice{{}, {}, 2}}];
  for (const Tensor& y : {reshape(x, {4, -1}), permute_dims(x, {2, 0, 1}), moveaxis(x, 0, 1),
                          squeeze(expand_dims(x)), split(x, 3, 1)[0], unstack(x, 2)[0],
                          reshape(stepped, {3, 4}), reshape(matrix_transpose(x), {2, 2, 2, 3})}) {
    EXPECT_EQ(y.data(), x.data()) << y.shape();
  }
  EXPECT_EQ(flip(x).data(), static_cast<float*>(x.data()) + 23);
  EXPECT_THAT(floats(reshape(flip(stepped), {3, 4})[1]), ElementsAre(14, 12, 10, 8));
}

TEST(Manipulation, OneCompilationServesEverySize) {
  check_one_compilation(
      {{3, 5, 4}, {1, 1, 4}, {0, 2, 4}, {2, 0, 4}, {7, 2, 4}}, [](const Tensor& x) {
        const Shape shape = x.shape();
        const Tensor heads = permute_dims(reshape(x, {shape[0], shape[1], 2, 2}), {0, 2, 1, 3});
        return Tensors{reshape(x, {-1, 4}),
                       reshape(heads, {-1, 2}),
                       flip(x, 1),
                       concat({x, -x, x[{ellipsis, Slice{1}, Slice{}}]}, 1),
                       stack({x, x}, 1),
                       split(x, {1}, 1)[1],
                       pad(x, {{0, 1}, {shape[0], 2}, {0, 0}}, 9),
                       roll(x, 3, 1),
                       tile(x, {2, 1}),
                       repeat(x, 2, 0)};
      });
}

TEST(Manipulation, AnOpenSizeNeedsAGuardOnlyIfItMayNotDivide) {
  const auto flatten = trace([](const Tensor& x) { return reshape(x, {x.shape()[0], -1}); });
  const Program flat = flatten.compile(Spec{float32, {"batch", "length", 3}}, default_device());
  EXPECT_EQ(count(flat.dump(Stage::traced), "jit.guard"), 0);

  const auto pairs = trace([](const Tensor& x) { return split(reshape(x, {-1, 2}), 3)[2]; });
  const Program p = pairs.compile(Spec{float32, {"n"}}, default_device());
  EXPECT_THAT(floats(p(counting({12}))[0]), ElementsAre(8, 9, 10, 11));
  EXPECT_THAT(error_of([&] { p(counting({8})); }), HasSubstr(line(-3)));
}

}  // namespace
}  // namespace jit::test
