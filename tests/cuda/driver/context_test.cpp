// The caller's thread keeps its CUDA state.

#include <thread>

#include "cuda/client.h"
#include "cuda/poly.h"

namespace jit::test {
namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  EXPECT_OK(cu().cuCtxGetCurrent(&context));
  return context;
}

CUstreamCaptureMode exchange_capture_mode(CUstreamCaptureMode mode) {
  EXPECT_OK(cu().cuThreadExchangeStreamCaptureMode(&mode));
  return mode;
}

/// Allocates, copies, loads, launches, waits, fails and frees.
void use_the_gpu() {
  {
    const auto f = poly();
    EXPECT_EQ(floats(f(counting({8}))), poly_of(ramp(8)));
    EXPECT_EQ(f.report().steps.device, "cuda:0");
    EXPECT_THAT(error_of([] { empty({std::int64_t{1} << 44}); }), HasSubstr("out of memory"));
  }
  release_memory();
}

TEST(CallersContext, StaysAbsent) {
  std::jthread([] {
    use_the_gpu();
    EXPECT_EQ(current_context(), nullptr);
  }).join();
}

TEST(CallersContext, StaysCurrent) {
  const PrivateContext own;
  use_the_gpu();
  EXPECT_EQ(current_context(), own.handle());
}

TEST(CallersContext, StaysCurrentInsideAScope) {
  const PrimaryContext primary;
  const Stream stream;
  const PrivateContext own;
  const StreamScope scope(stream.handle());
  use_the_gpu();
  EXPECT_EQ(current_context(), own.handle());
}

TEST(CallersContext, KeepsItsCaptureMode) {
  const CUstreamCaptureMode before = exchange_capture_mode(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  use_the_gpu();
  EXPECT_EQ(exchange_capture_mode(before), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

TEST(CallersContext, CannotLendItsStreams) {
  const PrivateContext own;
  const Stream stream;
  const std::string cause = "the stream does not belong to the primary context";
  EXPECT_THAT(error_of([&] { const StreamScope scope(stream.handle()); }), FailsHere(cause));
  use_the_gpu();
  EXPECT_EQ(current_context(), own.handle());
}

}  // namespace
}  // namespace jit::test
