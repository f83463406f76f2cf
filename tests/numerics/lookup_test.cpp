#include "numerics/checker.h"
#include "numerics/examples.h"
#include "numerics/samples.h"
#include "support/support.h"

// A negative index wraps once. One that is out of range touches no other memory, and is an error.

namespace jit::test {
namespace {

TEST(Indices, Examples) {
  expect_answers({
      {FORMULA(take(x, y)), f32({-0.0, kNan, kInf}), i8({-3, -1, 1}), f32({-0.0, kInf, kNan})},
      {FORMULA(take(x, y, 0)), f32({}, {0, 2}), i32({}), f32({}, {0, 2})},
      {FORMULA(take(pad(x, 1, 9), y)), f32({1, 2}), i32({0, 1, -2, -1}), f32({9, 1, 2, 9})},
      {FORMULA(take(arange(300), y)), kNone, u8({255, 128}), i64({255, 128})},
      {FORMULA(take(arange(300), y)), kNone, i8({-1, -128}), i64({299, 172})},
      {FORMULA(scatter(x, y, arange(3))), i64({7, 7}), i32({1, -1, 1}), i64({7, 2})},
      {FORMULA(scatter_add(x, y, 100)), i8({0, 1}), i32({0, -2, 0}), i8({44, 1})},
      {FORMULA(scatter_add(x, y, 1)), f32({-0.0, -0.0}), i32({0}), f32({1, -0.0})},
  });
}

/// Tables are [3, 10] and indices [3]. Some lookups are hidden in the middle of a kernel.
const std::vector<Formula> kLookups{
    {FORMULA(take(x, y, 1))},
    {FORMULA(sum(take_along_axis(x * 2, expand_dims(y, 1))))},
    {FORMULA(matmul(take(matrix_transpose(x), y, 0), x))},
    {FORMULA(scatter(x, y, 1, 1))},
    {FORMULA(scatter_add(x, expand_dims(y, 1), 1, 1) > 0)},
    {FORMULA(one_hot(y, 10))},
    {FORMULA(nn::cross_entropy(x, y))},
};

/// The simulated GPU also faults on any access outside an allocation.
TEST(Indices, OutOfRangeAreAnErrorThatDoesNotOutliveTheCall) {
  const Tensor table = counting({3, 10});
  const Tensor good = upload(i64({9, -10, 0}));
  for (const Formula& lookup : kLookups) {
    SCOPED_TRACE(lookup.text);
    const auto function = trace(lookup.apply);
    const Array before = download(function(table, good));
    // The large ones are in range if they are cut to 32 bits, or once they are scaled to bytes.
    for (const Real bad : Reals{10, -11, 0x1p32, 0x1p62, lowest(int64), highest(int64)}) {
      EXPECT_THAT(error_of([&] { download(function(table, upload(i64({0, bad, 1})))); }),
                  HasSubstr("out of range"))
          << text_of(bad);
      EXPECT_TRUE(same(download(function(table, good)), before));
    }
  }
}

TEST(Indices, ThatAreUnsignedNeverCountFromTheEnd) {
  const Tensor last = upload(u64({highest(uint64)}));
  EXPECT_THAT(error_of([&] { download(take(counting({4}), last)); }), HasSubstr("out of range"));
}

TEST(Indices, IntoAnEmptyAxisAreAllOutOfRange) {
  const Tensor zero = upload(i64({0}));
  EXPECT_THAT(error_of([&] { download(take(counting({0}), zero)); }), HasSubstr("out of range"));
  EXPECT_THAT(error_of([&] { download(scatter(counting({0}), zero, 1)); }),
              HasSubstr("out of range"));
}

/// A pad computes its source under a mask, where what it reads as indices is not the user's.
TEST(Indices, ThatOnlyFusionComputesAreNoError) {
  expect_answers({
      {FORMULA(pad(take(x, y - 100), 2)), f32({5, 6}), i32({101, 100}), f32({0, 0, 6, 5, 0, 0})},
      {FORMULA(sum(concat({take(x, y - 100), x}))), f32({5, 6}), i32({101}), f32({17}, {})},
  });
}

TEST(Indices, OutOfRangeWriteNothingBesideTheResult) {
  const Tensor memory = zeros({12}).wait();
  const auto function = trace([](Tensor x, Tensor at) { return scatter_add(x, at, 1); });
  const Tensor middle = memory[Slice{4, 8}];
  const auto call = [&] {
    function.call_into(middle, middle, upload(i64({4, 5, -5, -6})));
    download(middle);
  };
  EXPECT_THAT(error_of(call), HasSubstr("out of range"));
  const Tensor unmarked = from_blob(memory.data(), float32, {12}, {}, memory.device());
  EXPECT_THAT(floats(unmarked), testing::Each(0));
}

}  // namespace
}  // namespace jit::test
