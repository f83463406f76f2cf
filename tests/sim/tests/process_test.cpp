// What concerns a whole process: its environment, its exit, a crash and a fork. Each case runs in
// a fresh one.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "sim/tests/gpu.h"

namespace fusejit::sim {
namespace {

using testing::ExitedWithCode;

class Process : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

void start() {
  CUcontext context = nullptr;
  EXPECT_OK(cuInit(0));
  EXPECT_OK(cuDevicePrimaryCtxRetain(&context, 0));
  EXPECT_OK(cuCtxSetCurrent(context));
}

CUdeviceptr start_and_allocate() {
  start();
  CUdeviceptr data = 0;
  EXPECT_OK(cuMemAlloc(&data, 24));
  return data;
}

[[noreturn]] void run_and_exit(void (*body)()) {
  body();
  std::exit(testing::Test::HasFailure() ? 99 : 0);
}

TEST_F(Process, LeaksFailIt) {
  const auto leak = [] {
    start_and_allocate();
    CUmodule module = nullptr;
    CUstream stream = nullptr;
    CUevent event = nullptr;
    EXPECT_OK(cuModuleLoadData(&module, ptx_kernel("").c_str()));
    EXPECT_OK(cuStreamCreate(&stream, 0));
    EXPECT_OK(cuEventCreate(&event, 0));
  };
  EXPECT_EXIT(run_and_exit(leak), ExitedWithCode(1),
              "leak at exit: 1 allocation.* 24 bytes.*1 module.*1 stream.*1 event");
}

TEST_F(Process, FreeingInAnExitHandlerIsNoLeak) {
  const auto free_late = [] {
    static CUdeviceptr data = 0;
    std::atexit([] { cuMemFree(data); });
    data = start_and_allocate();
  };
  EXPECT_EXIT(run_and_exit(free_late), ExitedWithCode(0), "");
}

TEST_F(Process, AFaultThatNoTestTookFailsIt) {
  const auto forget_init = [] { EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_NOT_INITIALIZED); };
  EXPECT_EXIT(run_and_exit(forget_init), ExitedWithCode(1), "failing the process .* cuInit");
}

TEST_F(Process, TheHostCannotTouchDeviceMemory) {
  EXPECT_DEATH(*reinterpret_cast<volatile char*>(start_and_allocate()) = 1,
               "the host touched device memory at 0x");
}

TEST_F(Process, AForkedChildHasNoDriverAndNoLeaks) {
  const auto fork_with_memory = [] {
    const CUdeviceptr data = start_and_allocate();
    if (fork() == 0) {
      EXPECT_EQ(cuInit(0), CUDA_ERROR_NOT_INITIALIZED);
      EXPECT_EQ(cuMemFree(data), CUDA_ERROR_NOT_INITIALIZED);
      return;
    }
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
    EXPECT_OK(cuMemFree(data));
  };
  EXPECT_EXIT(run_and_exit(fork_with_memory), ExitedWithCode(0), "");
}

TEST_F(Process, TheEnvironmentDescribesTheMachine) {
  const auto describe = [] {
    setenv("FUSEJIT_SIM_DEVICES", "86", 1);
    setenv("FUSEJIT_SIM_MEMORY", "100", 1);
    setenv("FUSEJIT_SIM_MAX_GRID", "7", 1);
    setenv("FUSEJIT_SIM_DRIVER_VERSION", "13010", 1);
    const CUdeviceptr data = start_and_allocate();
    int devices = 0, minor = 0, max_grid = 0, version = 0;
    EXPECT_OK(cuDeviceGetCount(&devices));
    EXPECT_OK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    EXPECT_OK(cuDeviceGetAttribute(&max_grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 0));
    EXPECT_OK(cuDriverGetVersion(&version));
    EXPECT_EQ(std::tuple(devices, minor, max_grid, version), std::tuple(1, 6, 7, 13010));

    CUdeviceptr too_much = 0;
    EXPECT_EQ(cuMemAlloc(&too_much, 77), CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_OK(cuMemFree(data));

    CUmodule module = nullptr;
    CUfunction kernel = nullptr;
    EXPECT_OK(cuModuleLoadData(&module, compile("KERNEL k() {}", 80).c_str()));
    EXPECT_OK(cuModuleGetFunction(&kernel, module, "k"));
    EXPECT_OK(cuLaunchKernel(kernel, 7, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    EXPECT_EQ(cuLaunchKernel(kernel, 8, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr),
              CUDA_ERROR_INVALID_VALUE);
    EXPECT_OK(cuModuleUnload(module));
    EXPECT_EQ(Control::find()->take_faults().size(), 1);
  };
  EXPECT_EXIT(run_and_exit(describe), ExitedWithCode(0), R"(exceeds \(7,7,7\))");
}

TEST_F(Process, TheEnvironmentCanBeEmptyOldOrWrong) {
  const auto no_devices = [] {
    setenv("FUSEJIT_SIM_DEVICES", "", 1);
    EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE);
  };
  EXPECT_EXIT(run_and_exit(no_devices), ExitedWithCode(0), "");

  const auto old_driver = [] {
    setenv("FUSEJIT_SIM_DRIVER_VERSION", "12040", 1);
    start();
    CUmodule module = nullptr;
    EXPECT_EQ(cuModuleLoadData(&module, ptx_kernel("").c_str()),
              CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  };
  EXPECT_EXIT(run_and_exit(old_driver), ExitedWithCode(1), "needs a newer driver");

  const auto not_a_number = [] {
    setenv("FUSEJIT_SIM_MEMORY", "2GiB", 1);
    EXPECT_EQ(cuInit(0), CUDA_ERROR_INVALID_VALUE);
  };
  EXPECT_EXIT(run_and_exit(not_a_number), ExitedWithCode(1), "FUSEJIT_SIM_MEMORY: '2GiB'");
}

}  // namespace
}  // namespace fusejit::sim
