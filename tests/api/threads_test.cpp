#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "support/support.h"

namespace jit::test {
namespace {

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int id = 0; id < count; ++id) threads.emplace_back(work, id);
}

/// Enough for the CPU's pool to be used.
int large() { return simulated() ? 1000 : 300'000; }

TEST(Threads, MayCallOneFunctionAtOnce) {
  const auto f = trace([](Tensor x, Tensor k) { return x * k; });
  on_threads(4, [&](int id) {
    for (int n = 1; n < 60; ++n) {
      const int length = n % 20 == 0 ? large() : 4 * n + id;
      ASSERT_EQ(f(counting({length}), id)[-1].item<int>(), (length - 1) * id);
      if (n % 25 == 0) ASSERT_THAT(f.dump(Stage::fused), HasSubstr("multiply"));
      if (n % 30 == 0) ASSERT_LE(f.report().compilations, 2);
    }
  });
  EXPECT_EQ(f.report().compilations, 2);
}

TEST(Threads, MayTraceAndRunEagerOpsAtOnce) {
  on_threads(4, [&](int id) {
    const auto f = trace([=](Tensor x) { return x + id; });
    EXPECT_EQ(f(abs(full({1}, -id))).item<int>(), 2 * id);
  });
}

TEST(Threads, TheirCountChangesNoBit) {
  const auto f = trace([](Tensor x, Tensor row) { return tanh(x * 1e-5) * row; });
  const Tensor x = counting({large() / 100, 101});
  const Tensor row = counting({101});
  std::vector<std::vector<float>> results;
  for (const int threads : {1, 7, 2}) {
    configure({.threads = threads});
    results.push_back(floats(f(x, row)));
  }
  EXPECT_TRUE(results[0] == results[1] && results[0] == results[2]);
}

TEST(Threads, ShareTheBandsOfOneHeadAndChangeNoBit) {
  const auto loss = [](const Tensor& x) {
    return sum(sin(matmul(nn::softmax(matmul(x, matrix_transpose(x))), x)));
  };
  const auto f = trace([&](Tensor x) { return grad(loss)(x); });
  const Tensor x = sin(counting({333, 5}).to(Device::cpu()));
  std::vector<std::vector<float>> results;
  for (const int threads : {1, 7, 2}) {
    configure({.threads = threads});
    results.push_back(floats(f(x)));
  }
  EXPECT_TRUE(results[0] == results[1] && results[0] == results[2]);
  EXPECT_EQ(f.report().steps.kernels.front().kind, "banded");
}

TEST(Threads, TheCallersFloatModeChangesNoBitAndIsKept) {
  const auto f = trace([](Tensor x) { return x * 0.5; });
  const Tensor tiny = full({large()}, 0x1p-140);
  f(tiny);
  const unsigned before = _mm_getcsr();
  _mm_setcsr(before | 0x8040);  // flush denormals, as a library built with -ffast-math may
  const Tensor halved = f(tiny);
  EXPECT_EQ(_mm_getcsr() & 0x8040, 0x8040U);
  _mm_setcsr(before);
  EXPECT_TRUE(floats(halved) == std::vector(large(), 0x1p-141F));
}

TEST(Threads, TheCallersFloatModeChangesNoConstant) {
  const auto f = trace([] {
    return std::array{asarray(Tensor(1e-160) * 1e-160, float64), ones({}) * 0.7, 1 / zeros({})};
  });
  const unsigned before = _mm_getcsr();
  _mm_setcsr((before | 0xc040) & ~0x23fU);  // flush, round up, and trap on division by zero
  const Program program = f.compile(default_device());
  _mm_setcsr(before);
  const std::vector<Tensor> results = program();
  EXPECT_EQ(results.at(0).item<double>(), 1e-160 * 1e-160);
  EXPECT_EQ(results.at(1).item<float>(), 0.7F);
  EXPECT_EQ(results.at(2).item<float>(), INFINITY);
}

// CUDA itself does not survive a fork, so these tensors are on the CPU whatever the default.
TEST(Fork, AChildCompilesAndRunsWhileTheParentsThreadsWereBusy) {
  const auto f = trace([](Tensor x) { return x + 1; });
  const Tensor x = zeros({300'000}, float32, Device::cpu());
  std::atomic<bool> done = false;
  const std::jthread busy([&] {
    for (int i = 0; !done; ++i) trace([=](Tensor t) { return t + i; })(f(x));
  });
  for (int round = 0; round < 5; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(trace([](Tensor t) { return t * 41; })(f(x))[-1].item<int>());
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 41) << status;
  }
  done = true;
}

TEST(Fork, DoesNotWaitForAFunctionThatIsBeingTraced) {
  std::atomic<int> stage = 0;
  const auto f = trace([&](Tensor x) {
    if (stage++ == 0) {
      stage.notify_one();
      stage.wait(1);
    }
    return x + 40;
  });
  const Tensor x = ones({1}, float32, Device::cpu());
  const std::jthread tracing([&] { f(x); });
  stage.wait(0);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(f(x).item<int>());
  }
  ++stage;
  stage.notify_one();
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 41) << status;
}

}  // namespace
}  // namespace jit::test
