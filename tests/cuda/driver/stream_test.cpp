// Work on the caller's streams. The simulated GPU runs only what a wait depends on, so there each
// missing dependency gives a wrong answer.

#include <optional>
#include <thread>

#include "cuda/client.h"
#include "cuda/poly.h"

namespace jit::test {
namespace {

constexpr int kCount = 8;

class Streams : public Embedded, public testing::WithParamInterface<unsigned> {
 protected:
  const Stream stream{GetParam()};
  const Stream other{GetParam()};
  const Memory source{ramp(kCount)};
  const Memory staged{Floats(kCount, -1)};
  const Memory result{Floats(kCount, -1)};
  const decltype(poly()) f = poly();
  const Floats once = poly_of(ramp(kCount));
  const Floats twice = poly_of(once);
};

INSTANTIATE_TEST_SUITE_P(, Streams, testing::Values(CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING),
                         [](const auto& flags) {
                           return flags.param == CU_STREAM_DEFAULT ? "Blocking" : "NonBlocking";
                         });

TEST_P(Streams, RunBetweenTheCallersOwnWork) {
  const StreamScope scope(stream.handle());
  stream.copy(staged.data(), source.data(), kCount);
  const Tensor y = f(staged.borrow());
  stream.copy(result.data(), y.data(), kCount);
  EXPECT_EQ(stream.read(result.data(), kCount), once);
}

TEST_P(Streams, ComeAfterEarlierCalls) {
  const Tensor y = f(source.borrow());
  const StreamScope scope(stream.handle());
  EXPECT_EQ(stream.read(y.data(), kCount), once);
}

TEST_P(Streams, ComeBeforeLaterCalls) {
  {
    const StreamScope scope(stream.handle());
    stream.copy(staged.data(), source.data(), kCount);
  }
  EXPECT_EQ(floats(f(staged.borrow())), once);
}

TEST_P(Streams, AreWaitedForByWait) {
  const StreamScope scope(stream.handle());
  stream.copy(staged.data(), source.data(), kCount);
  staged.borrow().wait();
  EXPECT_EQ(staged.peek(), ramp(kCount));
}

TEST_P(Streams, PassResultsFromScopeToScope) {
  Tensor y;
  {
    const StreamScope scope(stream.handle());
    y = f(source.borrow());
  }
  const StreamScope scope(other.handle());
  const Tensor z = f(y);
  EXPECT_EQ(other.read(z.data(), kCount), twice);
}

TEST_P(Streams, KeepABlockFromReuseUntilTheCallerHasReadIt) {
  const void* block = nullptr;
  const Tensor x = tensor(once);
  {
    const StreamScope scope(stream.handle());
    const Tensor y = f(source.borrow());
    block = y.data();
    stream.copy(result.data(), block, kCount);
  }
  const Tensor z = f(x);
  ASSERT_EQ(z.data(), block);
  EXPECT_EQ(floats(z), twice);
  EXPECT_EQ(stream.read(result.data(), kCount), once);
}

TEST_P(Streams, OrderAnInnerScopeAfterTheOuterStream) {
  const StreamScope outer(stream.handle());
  stream.copy(staged.data(), source.data(), kCount);
  const StreamScope inner(other.handle());
  const Tensor y = f(staged.borrow());
  EXPECT_EQ(other.read(y.data(), kCount), once);
}

TEST_P(Streams, ReturnToTheOuterStreamAfterAnInnerScope) {
  const StreamScope outer(stream.handle());
  Tensor y;
  {
    const StreamScope inner(other.handle());
    y = f(source.borrow());
  }
  EXPECT_EQ(stream.read(y.data(), kCount), once);
  const Tensor z = f(y);
  EXPECT_EQ(stream.read(z.data(), kCount), twice);
}

TEST_P(Streams, MayBeDestroyedWithWorkPending) {
  Tensor y = source.borrow();
  for (int i = 0; i < 2; ++i) {  // the second may well get the first one's handle
    const Stream passing(GetParam());
    const StreamScope scope(passing.handle());
    y = f(y);
  }
  EXPECT_EQ(floats(y), twice);
  EXPECT_EQ(f.report().steps.step_ms.count, 1);
}

TEST_P(Streams, ServeSeveralThreadsAtOnce) {
  constexpr int thread_count = 4;
  constexpr int steps = 100;
  const auto increment = trace([](Tensor x) { return x + 1; });
  const auto count_up = [&](float first) {
    const PrimaryContext context;
    const Stream own(GetParam());
    Tensor x = tensor(ramp(kCount, first));
    for (int step = 0; step < steps; ++step) {
      std::optional<StreamScope> scope;
      if (step % 3 != 0) scope.emplace(own.handle());
      x = increment(x);
    }
    const StreamScope scope(own.handle());
    EXPECT_EQ(own.read(x.data(), kCount), ramp(kCount, first + steps));
  };
  {
    std::vector<std::jthread> threads(thread_count);
    for (int i = 0; i < thread_count; ++i) threads[i] = std::jthread(count_up, 1000 * i);
  }
  EXPECT_EQ(increment.report().steps.step_ms.count, thread_count * steps - 1);
}

using DefaultStreams = Embedded;

TEST_F(DefaultStreams, CanBeEntered) {
  const auto f = poly();
  for (CUstream handle : {CUstream{}, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD}) {
    const Memory result(Floats(kCount, -1));
    const StreamScope scope(handle);
    f.call_into(result.borrow(), counting({kCount}));
    EXPECT_OK(cu().cuStreamSynchronize(handle));
    EXPECT_EQ(result.peek(), poly_of(ramp(kCount)));
  }
}

TEST_F(DefaultStreams, ComeAfterCallsOutsideAnyScope) {
  const auto f = poly();
  const Memory result(Floats(kCount, -1));
  f.call_into(result.borrow(), counting({kCount}));
  EXPECT_OK(cu().cuStreamSynchronize(CU_STREAM_LEGACY));
  EXPECT_EQ(result.peek(), poly_of(ramp(kCount)));
}

}  // namespace
}  // namespace jit::test
