// Borrowed memory, call_into and donation: who may overwrite what.

#include "support/support.h"

namespace jit::test {
namespace {

/// The device's memory, as a program that embeds fusejit would own it.
Tensor borrow(const Tensor& owner, int offset, const Shape& shape,
              const std::vector<std::int64_t>& strides = {}) {
  return from_blob(static_cast<float*>(owner.data()) + offset, float32, shape, strides,
                   owner.device());
}

Tensor reversed(const Tensor& x) { return x[Slice{{}, {}, -1}]; }

TEST(Borrowing, ReadsAnyLayoutAndAlignment) {
  const Tensor owner = counting({200});
  const auto f = trace([](Tensor x) { return x * 2; });
  EXPECT_THAT(floats(f(borrow(owner, 0, {2, 2}, {1, 2}))), ElementsAre(0, 4, 2, 6));
  EXPECT_THAT(floats(f(borrow(owner, 10, {2, 2}, {-5, 1}))), ElementsAre(20, 22, 10, 12));
  for (const int offset : {0, 1, 3})
    EXPECT_EQ(floats(f(borrow(owner, offset, {150}))), floats((counting({150}) + offset) * 2));
}

TEST(Borrowing, AnyByteButZeroIsTrue) {
  const Tensor bytes = tensor(std::vector<std::uint8_t>{0, 1, 2, 255});
  const Tensor flags = from_blob(bytes.data(), bool_, {4}, {}, bytes.device());
  EXPECT_THAT(floats(flags + 0), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT((!flags).to_vector<bool>(), ElementsAre(true, false, false, false));
}

TEST(Borrowing, TheDeleterRunsOnceAfterTheLastView) {
  const Tensor owner = counting({4});
  int calls = 0;
  Tensor view =
      from_blob(owner.data(), float32, {4}, {}, owner.device(), [&](void*) { ++calls; })[1];
  EXPECT_EQ(calls, 0);
  view = {};
  EXPECT_EQ(calls, 1);
}

TEST(Borrowing, RefusesBadArguments) {
  float value = 0;
  void* null = nullptr;
  EXPECT_THAT(error_of([&] { from_blob(null, float32, {1}); }), FailsHere("null"));
  EXPECT_THAT(error_of([&] { from_blob(&value, float32, {1}, {1, 1}); }), FailsHere("2 strides"));
  EXPECT_THAT(error_of([&] { from_blob(&value, int8, {9}, {INT64_MIN}); }), FailsHere("overflows"));
  EXPECT_EQ(from_blob(null, float32, {0}).size(), 0);
}

TEST(CallInto, WritesTheCallersBuffersAndNothingElse) {
  const auto f = trace([](Tensor x) { return std::pair(x + 1, x * 10); });
  const Tensor memory = zeros({9});
  f.call_into({borrow(memory, 1, {3}), borrow(memory, 8, {3}, {-2})}, counting({3}));
  EXPECT_THAT(floats(memory), ElementsAre(0, 1, 2, 3, 20, 0, 10, 0, 0));
}

TEST(CallInto, RunsWhereTheOutputsAreIfTheArgumentsAreNumbers) {
  float value = 0;
  trace([](Tensor k) { return k * 2; }).call_into(from_blob(&value, float32, {}), 1.5);
  EXPECT_EQ(value, 3);
}

TEST(CallInto, OutputsMayOverlapInputsInAnyWay) {
  const int n = 300;
  const Tensor in_place = counting({n});
  trace([](Tensor x) { return x * 2; }).call_into(in_place, in_place);
  EXPECT_EQ(floats(in_place), floats(counting({n}) * 2));

  const Tensor flipped = counting({n});
  trace(reversed).call_into(flipped, flipped);
  EXPECT_EQ(floats(flipped), floats(reversed(counting({n}))));

  const Tensor shifted = counting({n});
  trace([](Tensor x) { return x; }).call_into(shifted[Slice{1}], shifted[Slice{0, -1}]);
  EXPECT_EQ(floats(shifted[Slice{1}]), floats(counting({n - 1})));

  const std::pair swapped(zeros({n}), ones({n}));
  trace([](Tensor a, Tensor b) { return std::pair(b, a); }, {.fuse = false})
      .call_into(swapped, swapped.first, swapped.second);
  EXPECT_EQ(floats(swapped.first), std::vector<float>(n, 1));
  EXPECT_EQ(floats(swapped.second), std::vector<float>(n, 0));
}

TEST(CallInto, RefusesOutputsThatDoNotFit) {
  const auto f = trace([](Tensor x) { return std::vector{x, -x}; });
  const Tensor x = counting({2});
  const Tensor y = zeros({2});
  const auto refusal = [&](const Tensor& second) {
    return error_of([&] { f.call_into({y, second}, x); });
  };
  EXPECT_THAT(refusal(zeros({3})), HasSubstr("output 1 must be f32[2], got f32[3]"));
  EXPECT_THAT(refusal(zeros({2}, int32)), HasSubstr("got i32[2]"));
  EXPECT_THAT(refusal(y), HasSubstr("outputs 0 and 1 overlap"));
  EXPECT_THAT(refusal(broadcast_to(zeros({}), {2})), HasSubstr("share memory"));
  const void* constant = x.data();
  EXPECT_THAT(refusal(from_blob(constant, float32, {2}, {}, x.device())),
              HasSubstr("const pointer"));
  EXPECT_THAT(error_of([&] { f.call_into({y}, x); }), FailsHere("arranged as [_]"));

  Tensor weights = ones({2});
  const auto captor = trace([&] { return weights; });
  captor();
  EXPECT_THAT(refusal(weights), HasSubstr("captured"));
  EXPECT_THAT(floats(y), ElementsAre(0, 0));
}

class Donation : public testing::Test {
 protected:
  Function<Tensor(Tensor, Tensor)> add =
      trace([](Tensor a, Tensor b) { return a + b; }, {.donate = {0}});
  Tensor x = counting({100});
  const void* memory = x.data();
  const std::vector<float> original = floats(x);
};

// NOLINTBEGIN(bugprone-use-after-move): that is what is being tested

TEST_F(Donation, ReusesTheMemoryAndConsumesTheHandle) {
  const Tensor y = add(std::move(x), 1);
  EXPECT_EQ(y.data(), memory);
  EXPECT_EQ(floats(y), floats(counting({100}) + 1));
  EXPECT_THAT(error_of([&] { x + 1; }), FailsHere("donated"));
}

TEST_F(Donation, SparesMemoryThatIsSharedOrBorrowedOrNotGivenUp) {
  EXPECT_NE(add(x, 1).data(), memory);
  EXPECT_NE(add(Tensor(x), 1).data(), memory);
  EXPECT_NE(add(x[Slice{}], 1).data(), memory);
  EXPECT_NE(add(borrow(x, 0, {100}), 1).data(), memory);
  EXPECT_EQ(floats(x), original);
}

TEST_F(Donation, SparesAnInputThatIsStillToBeRead) {
  const auto mirror = trace([](Tensor a, Tensor b) { return a + reversed(b); }, {.donate = {0}});
  const Tensor& same = x;
  EXPECT_EQ(floats(mirror(std::move(x), same)), std::vector<float>(100, 99));

  const auto own = trace([](Tensor a) { return a + reversed(a); }, {.donate = {0}});
  EXPECT_EQ(floats(own(counting({100}))), std::vector<float>(100, 99));

  const auto later =
      trace([](Tensor a) { return std::pair(a + 1, (a + 1) * a); }, {.donate = {0}, .fuse = false});
  EXPECT_THAT(floats(later(counting({3})).second), ElementsAre(0, 2, 6));
}

TEST_F(Donation, AFailedCallLosesNothing) {
  EXPECT_THAT(error_of([&] { add(std::move(x), ones({3})); }), HasSubstr("do not broadcast"));
  EXPECT_EQ(floats(x), original);
}

TEST_F(Donation, WorksThroughTreesAndPrograms) {
  const auto step =
      trace([](std::vector<Tensor> state) { return std::vector{state[0] + 1}; }, {.donate = {0}});
  std::vector<Tensor> state;
  state.push_back(std::move(x));
  const Program program = step.compile(state, default_device());
  state = step(std::move(state));
  state = program.call(std::move(state));
  EXPECT_EQ(state[0].data(), memory);
  EXPECT_EQ(state[0][0].item<int>(), 2);
}

// NOLINTEND(bugprone-use-after-move)

}  // namespace
}  // namespace jit::test
