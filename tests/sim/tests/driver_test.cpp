// Driver calls: what they answer, what they refuse, and failures on request.
#include <thread>

#include "sim/tests/gpu.h"

namespace fusejit::sim {
namespace {

using Driver = Gpu;

void* look_up(const char* name, int version) {
  void* function = &version;  // not null, to see it cleared
  EXPECT_OK(cuGetProcAddress(name, &function, version, CU_GET_PROC_ADDRESS_DEFAULT, nullptr));
  return function;
}

CUresult try_load(const std::string& image) {
  CUmodule module = nullptr;
  return cuModuleLoadData(&module, image.c_str());
}

TEST_F(Driver, SaysThatItIsSimulated) {
  char name[64];
  EXPECT_OK(cuDeviceGetName(name, sizeof(name), 0));
  EXPECT_STREQ(name, "fusejit simulated GPU");
  EXPECT_TRUE(on_simulated_gpu());
  const char* error = nullptr;
  EXPECT_OK(cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &error));
  EXPECT_STREQ(error, "CUDA_ERROR_OUT_OF_MEMORY");
}

TEST_F(Driver, RefusesUnknownCallsAndWrongVersions) {
  EXPECT_EQ(look_up("cuMemAlloc", 12000), reinterpret_cast<void*>(cuMemAlloc_v2));
  EXPECT_EQ(look_up("cuMemAllocManaged", 12000), nullptr);
  expect_fault("unknown driver call cuMemAllocManaged");
  EXPECT_EQ(look_up("cuMemAlloc", 2000), nullptr);
  expect_fault("wrong version of cuMemAlloc");
  EXPECT_EQ(look_up("cuCtxSynchronize", 13000), nullptr);
  expect_fault("wrong version of cuCtxSynchronize");

  const auto obsolete = reinterpret_cast<CUresult (*)()>(dlsym(RTLD_DEFAULT, "cuMemAlloc"));
  expect_fault(obsolete(), CUDA_ERROR_NOT_SUPPORTED, "cuMemAlloc: wrong version");
}

TEST_F(Driver, RefusesUnknownPtx) {
  const std::pair<const char*, const char*> cases[] = {
      {"ret; frobnicate.b32 %r0;", "line 7: unknown instruction 'frobnicate.b32'"},
      {"add.sat.s32 %r0, %r1, %r2;", "unknown instruction"},
      {"add.oddly.f32 %r0, %r1, %r2;", "unknown instruction"},
      {"add.s32 %r0, %r1;", "number of operands"},
      {"mov.u32 %r0, %r4;", "unknown name '%r4'"},
      {"bra nowhere;", "unknown label"},
      {"call printf;", "unknown function"},
      {".texture t;", "expected a known directive"},
      {"{", "expected"},
  };
  for (const auto& [body, pattern] : cases)
    expect_fault(try_load(ptx_kernel(body)), CUDA_ERROR_INVALID_PTX, pattern);
  expect_fault(try_load("junk"), CUDA_ERROR_INVALID_IMAGE, "neither");
  expect_fault(try_load(compile("KERNEL k() {}", 90, {})), CUDA_ERROR_INVALID_IMAGE, "-lineinfo");
}

TEST_F(Driver, RefusesCodeForAnotherArchitecture) {
  for (const int architecture : {80, 120}) {
    expect_fault(try_load(compile("KERNEL k() {}", architecture)), CUDA_ERROR_NO_BINARY_FOR_GPU,
                 "does not run");
  }
  use_capability(80);
  expect_fault(try_load(compile("KERNEL k() {}", 86)), CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_86 .* 80");
}

TEST_F(Driver, ContextIsCurrentOnOneThreadOnly) {
  std::thread([&] {
    CUcontext context = nullptr;
    CUdeviceptr data = 0;
    EXPECT_OK(cuDevicePrimaryCtxRetain(&context, 0));
    expect_fault(cuMemAlloc(&data, 4), CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    EXPECT_OK(cuDevicePrimaryCtxRelease(0));
  }).join();
}

TEST_F(Driver, ContextsStackAndOwnTheirObjects) {
  const CUfunction nothing = ptx("");
  const CUstream outer_stream = stream();
  CUcontext outer = nullptr;
  CUcontext inner = nullptr;
  CUcontext current = nullptr;
  EXPECT_OK(cuStreamGetCtx(outer_stream, &outer));
  EXPECT_OK(cuCtxCreate(&inner, nullptr, 0, 0));
  EXPECT_OK(cuCtxGetCurrent(&current));
  EXPECT_EQ(current, inner);
  expect_fault(launch(nothing, {}, {0}), CUDA_ERROR_INVALID_HANDLE, "loaded in another context");
  expect_fault(launch(nothing, {.stream = outer_stream}, {0}), CUDA_ERROR_INVALID_HANDLE,
               "not current");

  CUdeviceptr leaked = 0;
  EXPECT_OK(cuMemAlloc(&leaked, 12));
  expect_fault(cuCtxDestroy(inner), CUDA_SUCCESS, "leak .* 12 bytes");
  EXPECT_OK(cuCtxGetCurrent(&current));
  EXPECT_EQ(current, outer);
  expect_fault(cuCtxPushCurrent(inner), CUDA_ERROR_INVALID_CONTEXT, "not a live context");
}

TEST_F(Driver, RefusesLaunchesBeyondTheLimits) {
  const CUfunction nothing = kernel("KERNEL k() {}");
  const auto launch_with = [&](unsigned grid_y, unsigned block_x, unsigned block_z,
                               unsigned shared) {
    return cuLaunchKernel(nothing, 1, grid_y, 1, block_x, 1, block_z, shared, nullptr, nullptr,
                          nullptr);
  };
  EXPECT_OK(launch_with(1, 16, 64, 48 << 10));
  expect_fault(launch_with(65536, 1, 1, 0), CUDA_ERROR_INVALID_VALUE, "grid");
  expect_fault(launch_with(0, 1, 1, 0), CUDA_ERROR_INVALID_VALUE, "grid");
  expect_fault(launch_with(1, 1, 65, 0), CUDA_ERROR_INVALID_VALUE, "block");
  expect_fault(launch_with(1, 513, 2, 0), CUDA_ERROR_INVALID_VALUE, "1026 threads");
  expect_fault(launch_with(1, 1, 1, (48 << 10) + 1), CUDA_ERROR_INVALID_VALUE, "shared memory");
  expect_fault(launch(kernel("KERNEL __launch_bounds__(64) k() {}"), {.threads = 65}, {}),
               CUDA_ERROR_INVALID_VALUE, "exceeds the 64");
}

TEST_F(Driver, KnowsRegistersAndSpillsFromTheCubin) {
  const std::string hungry = R"(KERNEL k(volatile float* data) {
    float kept[100];
    _Pragma("unroll") for (int i = 0; i < 100; ++i) kept[i] = data[i];
    _Pragma("unroll") for (int i = 0; i < 100; ++i) data[i] = kept[99 - i];
  })";
  const auto attribute = [](CUfunction function, CUfunction_attribute which) {
    int value = -1;
    EXPECT_OK(cuFuncGetAttribute(&value, which, function));
    return value;
  };
  const CUfunction roomy = kernel(hungry);
  EXPECT_GE(attribute(roomy, CU_FUNC_ATTRIBUTE_NUM_REGS), 100);
  EXPECT_EQ(attribute(roomy, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES), 0);
  expect_fault(launch(roomy, {.threads = 1024}, {0}), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
               "1024 threads");
  const CUfunction cramped =
      function(load(compile(hungry, 90, {"-lineinfo", "--maxrregcount=32"})), "k");
  EXPECT_GT(attribute(cramped, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES), 0);
}

TEST_F(Driver, ChecksAndLaysOutParameters) {
  const CUfunction add =
      kernel("KERNEL k(char a, int* sum, short b, long long c) { *sum = a + b + c; }");
  CUdeviceptr sum = allocate(4);
  expect_fault(launch(add, {}, {1, sum, 2}), CUDA_ERROR_INVALID_VALUE,
               "takes 32 bytes of parameters, not 24");
  expect_fault(launch(add, {}, {1, sum, 2, 3, 4}), CUDA_ERROR_INVALID_VALUE, "not 40");
  char a = 1;
  short b = -20;
  int64_t c = 300;
  void* arguments[] = {&a, &sum, &b, &c};
  EXPECT_OK(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  c = 0;
  EXPECT_EQ(download<int>(sum, 1)[0], 281);
}

TEST_F(Driver, RefusesBadCopiesAndFrees) {
  CUdeviceptr data = 0;
  char bytes[9] = {};
  expect_fault(cuMemAlloc(&data, 0), CUDA_ERROR_INVALID_VALUE, "must not be 0");
  EXPECT_OK(cuMemAlloc(&data, 8));
  expect_fault(cuMemcpyHtoD(data, bytes, 9), CUDA_ERROR_INVALID_VALUE, "out of bounds");
  expect_fault(cuMemcpyHtoD(data, reinterpret_cast<void*>(data), 8), CUDA_ERROR_INVALID_VALUE,
               "host memory");
  expect_fault(cuMemcpyDtoD(data, data + 2, 4), CUDA_ERROR_INVALID_VALUE, "overlap");
  expect_fault(cuMemFree(data + 1), CUDA_ERROR_INVALID_VALUE, "start of an allocation");
  EXPECT_OK(cuMemFree(data));
  expect_fault(cuMemFree(data), CUDA_ERROR_INVALID_VALUE, "freed");
}

TEST_F(Driver, DescribesPointers) {
  use_device(1);
  const CUdeviceptr data = allocate(100);
  int ordinal = 0;
  CUdeviceptr start = 0;
  size_t size = 0;
  CUmemorytype type = CU_MEMORYTYPE_HOST;
  EXPECT_OK(cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, data + 99));
  EXPECT_OK(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, data + 99));
  EXPECT_OK(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, data + 99));
  EXPECT_OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, data + 99));
  EXPECT_EQ(std::tuple(ordinal, start, size, type), std::tuple(1, data, 100, CU_MEMORYTYPE_DEVICE));
  EXPECT_EQ(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                  reinterpret_cast<CUdeviceptr>(&size)),
            CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Driver, FailsAllocationsOnRequest) {
  control.fail_allocation(2, 2);
  CUdeviceptr data = 0;
  allocate(4);
  EXPECT_EQ(cuMemAlloc(&data, 4), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuMemAlloc(&data, 4), CUDA_ERROR_OUT_OF_MEMORY);
  allocate(4);
  EXPECT_EQ(control.counters().live_allocations, 2);
}

TEST_F(Driver, FailsModuleLoadsOnRequest) {
  const std::string image = ptx_kernel("");
  control.fail_module_load();
  CUmodule module = nullptr;
  EXPECT_EQ(cuModuleLoadData(&module, image.c_str()), CUDA_ERROR_OUT_OF_MEMORY);
  load(image);
  EXPECT_EQ(control.counters().live_modules, 1);
}

TEST_F(Driver, FailsLaunchesOnRequest) {
  const CUfunction nothing = ptx("");
  control.refuse_launch();
  EXPECT_EQ(launch(nothing, {}, {0}), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  CUdeviceptr data = 0;
  EXPECT_OK(cuMemAlloc(&data, 4));
  control.fault_launch(2);
  EXPECT_OK(run(nothing, {}, {0}));
  EXPECT_EQ(run(nothing, {}, {0}), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(cuMemFree(data), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(control.counters().live_allocations, 0);
  control.clear_sticky_error();
}

TEST_F(Driver, ServesManyThreads) {
  const CUfunction increment = ptx("red.global.add.u32 [%data], 1;");
  const CUdeviceptr total = upload<int>({0});
  CUcontext context = nullptr;
  EXPECT_OK(cuCtxGetCurrent(&context));
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      EXPECT_OK(cuCtxSetCurrent(context));
      for (int i = 0; i < 200; ++i)
        EXPECT_OK(run(increment, {.stream = CU_STREAM_PER_THREAD}, {total}));
    });
  }
  threads.clear();
  EXPECT_EQ(download<int>(total, 1)[0], 800);
}

}  // namespace
}  // namespace fusejit::sim
