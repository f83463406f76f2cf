// Device memory that the caller owns.

#include "cuda/client.h"
#include "cuda/poly.h"

namespace jit::test {
namespace {

using Borrowing = Embedded;

const Device kGpu = Device::cuda();

TEST_F(Borrowing, SharesTheCallersMemory) {
  const Memory memory(ramp(8));
  const Tensor x = memory.borrow();
  EXPECT_EQ(x.data(), memory.data());
  EXPECT_EQ(floats(poly()(x)), poly_of(ramp(8)));

  Stream().write(memory.data(), ramp(8, 10));
  EXPECT_EQ(floats(x), ramp(8, 10));
}

TEST_F(Borrowing, FollowsStrides) {
  const Memory memory(ramp(12));
  const auto f = poly();
  const auto view = [&](int first, const std::vector<std::int64_t>& strides) {
    return from_blob(memory.data() + first, float32, {2, 3}, strides, kGpu);
  };
  EXPECT_EQ(floats(f(view(0, {1, 2}))), poly_of({0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(floats(f(view(1, {5, 1}))), poly_of({1, 2, 3, 6, 7, 8}));
  EXPECT_EQ(floats(f(view(11, {-6, -2}))), poly_of({11, 9, 7, 5, 3, 1}));
  EXPECT_EQ(floats(f(view(4, {0, 1}))), poly_of({4, 5, 6, 4, 5, 6}));
  EXPECT_EQ(floats(view(11, {-3, -1})), (Floats{11, 10, 9, 8, 7, 6}));
}

TEST_F(Borrowing, TakesRowsThatAreNotAlignedForPacks) {
  const Memory memory(ramp(16));
  const auto f = poly();
  const auto rows = [&](int pitch) {
    return from_blob(memory.data(), float32, {2, 4}, {pitch, 1}, kGpu);
  };
  EXPECT_EQ(floats(f(rows(8))), poly_of({0, 1, 2, 3, 8, 9, 10, 11}));
  EXPECT_EQ(floats(f(rows(5))), poly_of({0, 1, 2, 3, 5, 6, 7, 8}));
}

TEST_F(Borrowing, TakesInputsAndOutputsAtAnyElement) {
  constexpr int length = 1030;  // more than one block of packs
  const Memory input(ramp(length + 4));
  const auto f = poly();
  for (const auto& [from, to] : {std::pair(1, 0), {2, 0}, {0, 3}, {3, 1}, {4, 4}}) {
    const Memory output(Floats(length + 8, -1));
    const Tensor y = from_blob(output.data() + to, float32, {length}, {}, kGpu);
    f.call_into(y, from_blob(input.data() + from, float32, {length}, {}, kGpu));
    y.wait();

    Floats expected(length + 8, -1);
    std::ranges::copy(poly_of(ramp(length, from)), expected.begin() + to);
    EXPECT_EQ(output.peek(), expected) << "from " << from << " to " << to;
  }
  EXPECT_EQ(f.report().compilations, 1);
}

TEST_F(Borrowing, WritesStridedOutputsAndNothingBetween) {
  const Memory output(Floats(7, -1));
  const Tensor y = from_blob(output.data() + 1, float32, {3}, {2}, kGpu);
  poly().call_into(y, tensor({1.0F, 2.0F, 3.0F}));
  y.wait();
  EXPECT_THAT(output.peek(), ElementsAre(-1, 3, -1, 14, -1, 39, -1));
}

TEST_F(Borrowing, WritesOverItsInput) {
  const Memory memory(ramp(9));
  const auto f = poly();
  const Tensor front = from_blob(memory.data(), float32, {8}, {}, kGpu);
  f.call_into(front, front);
  EXPECT_EQ(floats(front), poly_of(ramp(8)));

  const Tensor shifted = from_blob(memory.data() + 1, float32, {8}, {}, kGpu);
  f.call_into(shifted, front);
  EXPECT_EQ(floats(shifted), poly_of(poly_of(ramp(8))));
}

TEST_F(Borrowing, RefusesPointersThatKernelsCannotUse) {
  const auto refusal = [](void* pointer) {
    const auto deleter = [](void*) { ADD_FAILURE() << "the memory is still the caller's"; };
    return error_of([&] { from_blob(pointer, float32, {1}, {}, kGpu, deleter); });
  };
  Floats host(1);
  EXPECT_THAT(refusal(host.data()), HasSubstr("the pointer is not to CUDA memory"));

  const Memory memory(ramp(2));
  EXPECT_THAT(refusal(reinterpret_cast<char*>(memory.data()) + 2),
              HasSubstr("a pointer to f32 must be a multiple of 4"));

  const PrivateContext other;
  const Memory foreign(ramp(1));
  EXPECT_THAT(refusal(foreign.data()), HasSubstr("does not belong to the primary context"));
}

TEST_F(Borrowing, CallsTheDeleterOnlyAfterPendingKernels) {
  const Memory input(ramp(8));
  const Memory output(Floats(8, -1));
  const auto f = poly();
  std::vector<Floats> seen_by_deleter;
  Tensor x = from_blob(input.data(), float32, {8}, {}, kGpu, [&](void* pointer) {
    EXPECT_EQ(pointer, input.data());
    seen_by_deleter.push_back(output.peek());
  });
  f.call_into(output.borrow(), x);
  EXPECT_TRUE(seen_by_deleter.empty());

  x = Tensor();
  EXPECT_THAT(seen_by_deleter, ElementsAre(poly_of(ramp(8))));
}

}  // namespace
}  // namespace jit::test
