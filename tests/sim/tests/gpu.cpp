#include "sim/tests/gpu.h"

#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>

#include <gmock/gmock.h>

namespace fusejit::sim {

std::string compile(const std::string& source, int architecture, std::vector<const char*> options,
                    Output output) {
  const std::string text = "#define KERNEL extern \"C\" __global__ void\n" + source;
  const std::string target =
      (output == Output::kPtx ? "-arch=compute_" : "-arch=sm_") + std::to_string(architecture);
  options.insert(options.end(), {target.c_str(), "--minimal", "--no-cache"});
  const auto get_size = output == Output::kPtx ? nvrtcGetPTXSize : nvrtcGetCUBINSize;
  const auto get_code = output == Output::kPtx ? nvrtcGetPTX : nvrtcGetCUBIN;
  nvrtcProgram program = nullptr;
  EXPECT_EQ(nvrtcCreateProgram(&program, text.c_str(), "test.cu", 0, nullptr, nullptr),
            NVRTC_SUCCESS);
  const bool built = nvrtcCompileProgram(program, options.size(), options.data()) == NVRTC_SUCCESS;
  size_t size = 0;
  (built ? get_size : nvrtcGetProgramLogSize)(program, &size);
  std::string result(size, '\0');
  (built ? get_code : nvrtcGetProgramLog)(program, result.data());
  nvrtcDestroyProgram(&program);
  if (!built) throw std::runtime_error(result);
  return result;
}

std::string ptx_kernel(const std::string& body) {
  return R"(.version 9.0
      .target sm_75
      .address_size 64
      .visible .entry k(.param .u64 argument) {
      .reg .b64 %data, %rd<4>; .reg .b32 %r<4>; .reg .b16 %rs<4>; .reg .pred %p<4>;
      ld.param.u64 %data, [argument];
      )" +
         body + "\nret;\n}";
}

void Gpu::SetUp() {
  std::string devices;
  for (const int capability : kCapabilities) devices += std::to_string(capability) + ",";
  setenv("FUSEJIT_SIM_DEVICES", devices.c_str(), 1);
  ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
  use_device(0);
  control.reset_counters();
}

void Gpu::TearDown() {
  for (; !clean_ups_.empty(); clean_ups_.pop_back()) clean_ups_.back()();
  EXPECT_THAT(control.take_faults(), testing::IsEmpty());
  control.clear_sticky_error();
}

void Gpu::use_device(CUdevice device) {
  CUcontext context = nullptr;
  EXPECT_OK(cuDevicePrimaryCtxRetain(&context, device));
  EXPECT_OK(cuCtxPushCurrent(context));
  clean_ups_.emplace_back([device] {
    EXPECT_OK(cuCtxPopCurrent(nullptr));
    EXPECT_OK(cuDevicePrimaryCtxRelease(device));
  });
}

void Gpu::use_capability(int capability) {
  use_device(std::ranges::find(kCapabilities, capability) - kCapabilities);
}

template <class Handle>
Handle Gpu::own(Handle handle, CUresult (*destroy)(Handle)) {
  clean_ups_.emplace_back([=] { EXPECT_OK(destroy(handle)); });
  return handle;
}

CUmodule Gpu::load(const std::string& image) {
  CUmodule module = nullptr;
  if (cuModuleLoadData(&module, image.c_str()) != CUDA_SUCCESS)
    throw std::runtime_error("the module does not load");
  return own(module, cuModuleUnload);
}

CUfunction Gpu::function(CUmodule module, const std::string& name) {
  CUfunction function = nullptr;
  EXPECT_OK(cuModuleGetFunction(&function, module, name.c_str()));
  return function;
}

CUstream Gpu::stream(unsigned flags) {
  CUstream stream = nullptr;
  EXPECT_OK(cuStreamCreate(&stream, flags));
  return own(stream, cuStreamDestroy);
}

CUevent Gpu::event() {
  CUevent event = nullptr;
  EXPECT_OK(cuEventCreate(&event, CU_EVENT_DEFAULT));
  return own(event, cuEventDestroy);
}

CUdeviceptr Gpu::allocate(size_t bytes) {
  CUdeviceptr data = 0;
  EXPECT_OK(cuMemAlloc(&data, bytes));
  return own(data, cuMemFree);
}

CUresult Gpu::launch(CUfunction kernel, Shape shape, std::vector<uint64_t> arguments) {
  size_t size = arguments.size() * sizeof(uint64_t);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &size, CU_LAUNCH_PARAM_END};
  return cuLaunchKernel(kernel, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes,
                        shape.stream, nullptr, extra);
}

CUresult Gpu::run(CUfunction kernel, Shape shape, std::vector<uint64_t> arguments) {
  EXPECT_OK(launch(kernel, shape, std::move(arguments)));
  return cuStreamSynchronize(shape.stream);
}

void Gpu::expect_fault(CUresult result, CUresult expected, const std::string& pattern) {
  EXPECT_EQ(result, expected) << pattern;
  expect_fault(pattern);
}

void Gpu::expect_fault(const std::string& pattern) {
  EXPECT_THAT(control.take_faults(), testing::ElementsAre(testing::ContainsRegex(pattern)));
  control.clear_sticky_error();
}

}  // namespace fusejit::sim
