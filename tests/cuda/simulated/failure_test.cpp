// The device runs out of memory, refuses a launch or faults. The fixture checks that nothing leaks.

#include <sys/wait.h>
#include <unistd.h>

#include <optional>
#include <thread>

#include "cuda/client.h"
#include "cuda/poly.h"
#include "cuda/simulated/fixture.h"

namespace jit::test {
namespace {

using OutOfMemory = Simulated;

// The pool asks once more after giving back what it keeps.
constexpr int kBothAttempts = 2;
constexpr std::int64_t kMostOfTheDevice = 300 << 20;  // floats, of 2 GiB

TEST_F(OutOfMemory, GivesThePoolBackFirst) {
  empty({kMostOfTheDevice * 3 / 4});
  ASSERT_GE(sim.counters().live_bytes, 3 * kMostOfTheDevice);
  const Tensor large = empty({kMostOfTheDevice});
  EXPECT_LT(sim.counters().live_bytes, 5 * kMostOfTheDevice);
}

TEST_F(OutOfMemory, GivesBackWhatADestroyedGraphHeld) {
  const PrimaryContext context;
  const Stream stream;
  const auto f = poly();
  std::optional<Graph> graph(std::in_place, stream,
                             [&] { f(empty({kMostOfTheDevice})[Slice{0, 8}]); });
  EXPECT_THAT(error_of([] { empty({kMostOfTheDevice}); }), FailsHere("out of memory"));
  graph.reset();
  EXPECT_NE(empty({kMostOfTheDevice}).data(), nullptr);
}

TEST_F(OutOfMemory, SaysWhatIsFreeAndWhatToDo) {
  const std::string cause =
      "out of memory: cannot allocate 4294967296 bytes on cuda:0; 2048 of its 2048 MiB are free: "
      "drop tensors, donate arguments or use smaller ones";
  EXPECT_THAT(error_of([] { empty({1 << 30}); }), FailsHere(cause));
}

TEST_F(OutOfMemory, AtAnyAllocationLeavesTheFunctionUsable) {
  const auto f = trace([](Tensor a) { return std::vector{a * a + a, -a}; }, {.fuse = false});
  const Tensor x = counting({3});
  for (const int nth : {1, 2, 3}) {  // the two outputs and the temporaries
    release_memory();
    sim.fail_allocation(nth, kBothAttempts);
    EXPECT_THAT(error_of([&] { f(x); }), FailsHere("out of memory"));
    EXPECT_THAT(floats(f(x)[0]), ElementsAre(0, 2, 6));
  }
  EXPECT_EQ(f.report().compilations, 1);
}

TEST_F(OutOfMemory, KeepsADonatedHandle) {
  const auto f = poly({.donate = {0}, .fuse = false});
  Tensor x = counting({8});
  const auto donate = [&] { return f(std::move(x)); };
  sim.fail_allocation(1, kBothAttempts);
  EXPECT_THAT(error_of(donate), HasSubstr("out of memory"));
  EXPECT_EQ(floats(x), ramp(8));
  EXPECT_EQ(floats(donate()), poly_of(ramp(8)));
}

TEST_F(OutOfMemory, ForCodeGivesThePoolBackFirst) {
  const Tensor x = counting({8});
  empty({1 << 20});
  sim.fail_module_load();
  EXPECT_EQ(floats(poly()(x)), poly_of(ramp(8)));
  EXPECT_LT(sim.counters().live_bytes, 1 << 20);
}

TEST_F(OutOfMemory, ForCodeSaysWhatToDo) {
  const auto f = poly();
  const Tensor x = counting({8});
  sim.fail_module_load(1, kBothAttempts);
  EXPECT_THAT(error_of([&] { f(x); }), FailsHere("free some of the GPU's memory"));
  EXPECT_EQ(floats(f(x)), poly_of(ramp(8)));
}

using RefusedLaunch = Simulated;

TEST_F(RefusedLaunch, NamesTheKernelAndLeavesTheFunctionUsable) {
  const auto f = poly({.donate = {0}});
  Tensor x = counting({8});
  const auto donate = [&] { return f(std::move(x)); };
  const std::string call = line(-1);
  sim.refuse_launch();
  EXPECT_THAT(error_of(donate),
              AllOf(HasSubstr("cannot launch multiply_add"), HasSubstr("LAUNCH_OUT_OF_RESOURCES"),
                    HasSubstr("Options::fuse = false"), HasSubstr(call)));
  EXPECT_EQ(floats(donate()), poly_of(ramp(8)));
  EXPECT_EQ(f.report().steps.step_ms.count, 0) << "only the first step has run";
}

TEST_F(RefusedLaunch, InTheMiddleOfAStepKeepsLaterWorkInOrder) {
  const PrimaryContext context;
  const Stream stream;
  const auto f = poly({.fuse = false});
  const Tensor x = counting({8});
  const StreamScope scope(stream.handle());
  sim.reset_counters();
  sim.refuse_launch(3);
  EXPECT_THAT(error_of([&] { f(x); }), FailsHere("cannot launch"));
  std::jthread([&] { x.wait(); }).join();
  EXPECT_EQ(sim.counters().launches, 2);
  EXPECT_EQ(floats(f(x)), poly_of(ramp(8)));
}

const auto kSaysToRestart =
    AllOf(HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"), HasSubstr("the process must restart"),
          HasSubstr("memory given to from_blob"));

// The simulated GPU fails a process that exits with anything left on it.
TEST(FaultingKernel, FailsEveryLaterUseOfTheGpuButNotOfTheCpu) {
  if (rerun_with("")) return;
  const auto f = poly();
  const Tensor x = counting({8});
  fusejit::sim::Control::find().value().fault_launch();
  const Tensor y = f(x);
  EXPECT_THAT(error_of([&] { y.wait(); }), AllOf(kSaysToRestart, HasSubstr(line())));
  EXPECT_THAT(error_of([&] { floats(y); }), kSaysToRestart);
  EXPECT_THAT(error_of([&] { f(x); }), kSaysToRestart);
  EXPECT_THAT(error_of([&] { counting({5000}); }), kSaysToRestart);
  EXPECT_EQ(floats(f(tensor(ramp(8), {8}, Device::cpu()))), poly_of(ramp(8)));
}

TEST(FaultingKernel, IsWhatAnOverstatedBlobGives) {
  if (rerun_with("")) return;
  const Tensor owner = counting({64});
  const Tensor y = poly()(from_blob(owner.data(), float32, {65}, {}, Device::cuda()));
  EXPECT_THAT(error_of([&] { y.wait(); }), kSaysToRestart);
  EXPECT_THAT(fusejit::sim::Control::find().value().take_faults(),
              ElementsAre(HasSubstr("out of bounds")));
}

using Fork = Simulated;

TEST_F(Fork, LeavesTheChildTheCpuAndAClearError) {
  const auto f = poly();
  const Tensor x = counting({8});
  const Tensor pending = f(x);
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    const std::string cause = "CUDA does not survive fork";
    EXPECT_THAT(error_of([&] { f(x); }), FailsHere(cause));
    EXPECT_THAT(error_of([&] { pending.wait(); }), FailsHere(cause));
    EXPECT_THAT(error_of([&] { empty({5000}); }), FailsHere(cause));
    EXPECT_THAT(error_of([&] { empty({1}, float32, Device::cuda(1)); }), FailsHere(cause));
    EXPECT_EQ(floats(f(tensor(ramp(8), {8}, Device::cpu()))), poly_of(ramp(8)));
    std::fflush(nullptr);
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(floats(pending), poly_of(ramp(8)));
}

using DestroyedGraph = Simulated;

TEST_F(DestroyedGraph, FreesTheCodeAndMemoryThatItKept) {
  const PrimaryContext context;
  const Stream stream;
  const Tensor x = counting({8});
  const Counters before = sim.counters();
  std::optional<Graph> graph(std::in_place, stream, [&] { poly({.fuse = false})(x); });
  release_memory();
  EXPECT_GT(sim.counters().live_modules, before.live_modules);
  EXPECT_EQ(sim.counters().live_allocations, before.live_allocations + 2);

  graph->launch(stream);
  graph.reset();
  release_memory();
  EXPECT_GT(sim.counters().live_modules, before.live_modules) << "a launch is still pending";

  EXPECT_OK(cu().cuStreamSynchronize(stream.handle()));
  release_memory();
  EXPECT_EQ(sim.counters().live_modules, before.live_modules);
  EXPECT_EQ(sim.counters().live_allocations, before.live_allocations);
}

}  // namespace
}  // namespace jit::test
