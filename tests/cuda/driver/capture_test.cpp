// Calls that the caller records into a CUDA graph.

#include <chrono>
#include <optional>
#include <thread>

#include "cuda/client.h"
#include "cuda/poly.h"

namespace jit::test {
namespace {

constexpr int kCount = 8;

/// The driver lets go of a graph's objects on a thread of its own, and nothing can wait for that.
bool eventually(const std::function<bool()>& is_done) {
  for (int attempt = 0; attempt < 10'000 && !is_done(); ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return is_done();
}

class Capture : public Embedded, public testing::WithParamInterface<unsigned> {
 protected:
  Floats replay(const Graph& graph, const Floats& values) const {
    stream.write(input.data(), values);
    graph.launch(stream);
    return stream.read(output.data(), kCount);
  }

  const Stream stream{GetParam()};
  const Memory input{ramp(kCount)};
  const Memory output{Floats(kCount, -1)};
  const Tensor x = input.borrow();
  const Tensor y = output.borrow();
};

INSTANTIATE_TEST_SUITE_P(, Capture, testing::Values(CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING),
                         [](const auto& flags) {
                           return flags.param == CU_STREAM_DEFAULT ? "Blocking" : "NonBlocking";
                         });

TEST_P(Capture, RecordsAFirstCallAndReplaysItOnNewInput) {
  const auto f = poly();
  const Graph graph(stream, [&] { f.call_into(y, x); });
  EXPECT_EQ(f.report().compilations, 1);
  EXPECT_EQ(f.report().steps.first_step_ms, 0);
  EXPECT_EQ(output.peek(), Floats(kCount, -1));

  EXPECT_EQ(replay(graph, ramp(kCount)), poly_of(ramp(kCount)));
  EXPECT_EQ(replay(graph, ramp(kCount, 20)), poly_of(ramp(kCount, 20)));
}

TEST_P(Capture, RunsAFirstCallsSetupBothAtOnceAndInTheGraph) {
  const Memory lent{Floats(kCount, 16)};
  const auto scaling_by = [](const Tensor& w) {
    return trace([=](Tensor x) { return x * sqrt(w); });
  };
  const auto f = scaling_by(tensor(Floats(kCount, 4)));
  const auto g = scaling_by(lent.borrow());  // whose frozen copy is made by the graph
  const Graph graph(stream, [&] { g.call_into(y, f(x)); });
  EXPECT_THAT(f.dump(Stage::plan), HasSubstr("setup"));
  EXPECT_EQ(floats(f(tensor(Floats(kCount, 3)))), Floats(kCount, 6));
  EXPECT_EQ(replay(graph, Floats(kCount, 5)), Floats(kCount, 40));
}

TEST_P(Capture, LosesNoReplaysIndexErrorAndRecovers) {
  const auto f = trace([](Tensor at) { return take(arange(kCount) * 2, at.astype(int64)); });
  const auto g = trace([](Tensor taken) { return taken + 0.5; });
  const Graph graph(stream, [&] { g.call_into(y, f(x)); });
  const Floats good(kCount, 3);
  const auto expect_error = [&](const Tensor& result) {
    EXPECT_THAT(error_of([&] { floats(result); }), HasSubstr("index 8 is out of range"));
  };

  replay(graph, good);
  EXPECT_EQ(floats(y), Floats(kCount, 6.5));
  replay(graph, ramp(kCount, 1));
  replay(graph, good);
  expect_error(y + 1);
  expect_error(y);
  expect_error(y);
  EXPECT_EQ(floats(x), good);
  replay(graph, good);
  EXPECT_EQ(floats(y + 1), Floats(kCount, 7.5));
}

TEST_P(Capture, MayBeginAndEndInsideAScope) {
  const auto f = poly();
  const StreamScope scope(stream.handle());
  const Tensor warm = f(x);
  Tensor z;
  const Graph graph(stream, [&] { z = f(warm); });
  graph.launch(stream);
  EXPECT_EQ(floats(z), poly_of(poly_of(ramp(kCount))));
}

TEST_P(Capture, ComesAfterWorkThatWasPending) {
  const auto f = poly();
  const Tensor pending = f(x);
  const Graph graph(stream, [&] { f.call_into(y, pending); });
  graph.launch(stream);
  EXPECT_EQ(stream.read(output.data(), kCount), poly_of(poly_of(ramp(kCount))));
}

TEST_P(Capture, LetsAFirstCallUploadItsConstants) {
  const auto f = trace([](Tensor a) { return a + tensor(ramp(kCount)); });
  const Graph graph(stream, [&] { f.call_into(y, x); });
  EXPECT_EQ(replay(graph, Floats(kCount, 5)), ramp(kCount, 5));
}

TEST_P(Capture, KeepsCodeAndTemporariesPastTheFunction) {
  const Graph graph(stream, [&] { poly({.fuse = false}).call_into(y, x.copy()); });
  // Had the pool got them back, these would either free them or be overwritten through them.
  std::vector<Tensor> bystanders;
  for (int count = 64; count <= 512; count += 64) bystanders.push_back(counting({count}));
  release_memory();

  EXPECT_EQ(replay(graph, ramp(kCount, 3)), poly_of(ramp(kCount, 3)));
  for (const Tensor& other : bystanders) EXPECT_EQ(floats(other), ramp(other.size().value()));
}

TEST_P(Capture, KeepsBorrowedMemoryUntilTheGraphIsDestroyed) {
  const auto is_deleted = std::make_shared<bool>(false);
  const auto deleter = [is_deleted](void*) { *is_deleted = true; };
  {
    const Graph graph(stream, [&] {
      poly().call_into(y, from_blob(input.data(), float32, {kCount}, {}, Device::cuda(), deleter));
    });
    EXPECT_EQ(replay(graph, ramp(kCount)), poly_of(ramp(kCount)));
    release_memory();
    EXPECT_FALSE(*is_deleted);
  }
  EXPECT_TRUE(eventually([&] {
    release_memory();
    return *is_deleted;
  }));
}

TEST_P(Capture, SurvivesTheCleanUpAfterAnEarlierGraph) {
  const auto f = poly();
  const auto is_deleted = std::make_shared<bool>(false);
  const auto deleter = [is_deleted](void* data) {
    EXPECT_OK(cu().cuCtxSynchronize());
    free_floats(data);
    *is_deleted = true;
  };
  float* data = allocate_floats(ramp(kCount));
  std::optional<Graph> graph(std::in_place, stream, [&] {
    f.call_into(y, from_blob(data, float32, {kCount}, {}, Device::cuda(), deleter));
  });
  graph.emplace(stream, [&] { f.call_into(y, x); });

  EXPECT_EQ(replay(*graph, ramp(kCount, 1)), poly_of(ramp(kCount, 1)));
  EXPECT_TRUE(eventually([&] {
    f(x);
    return *is_deleted;
  }));
}

TEST_P(Capture, SurvivesCodeAndMemoryBeingFreedMeanwhile) {
  const auto f = poly();
  std::optional unrelated = poly();
  (*unrelated)(x);
  const Graph graph(stream, [&] {
    unrelated.reset();
    release_memory();
    f.call_into(y, x);
  });
  EXPECT_EQ(replay(graph, ramp(kCount)), poly_of(ramp(kCount)));
}

TEST_P(Capture, LeavesOtherThreadsRunning) {
  const auto f = poly();
  const Graph graph(stream, [&] {
    std::jthread([&] { EXPECT_EQ(floats(f(counting({kCount}))), poly_of(ramp(kCount))); }).join();
    f.call_into(y, x);
  });
  EXPECT_EQ(replay(graph, ramp(kCount, 2)), poly_of(ramp(kCount, 2)));
}

TEST_P(Capture, RefusesToReadAndGoesOn) {
  const auto f = poly();
  const Graph graph(stream, [&] {
    f.call_into(y, x);
    const std::string cause = "while the stream is being captured";
    EXPECT_THAT(error_of([&] { y.to_vector<float>(); }), FailsHere(cause));
    EXPECT_THAT(error_of([&] { y.to(Device::cpu()); }), FailsHere(cause));
    EXPECT_THAT(error_of([&] { y.wait(); }), FailsHere(cause));
    EXPECT_THAT(error_of([&] { f.report(); }), HasSubstr(cause));
  });
  EXPECT_EQ(replay(graph, ramp(kCount)), poly_of(ramp(kCount)));
}

}  // namespace
}  // namespace jit::test
