#include "gpu_kit/probes/gpu.h"

#include <stdexcept>

#include <fmt/format.h>

#include "codegen/cuda/nvrtc.h"
#include "runtime/os/os.h"
#include "sim/control.h"

namespace kit {
namespace {

constexpr int kApiVersion = 12000;

constexpr const char* kPrelude = R"(
  #define KERNEL extern "C" __global__ void probe
  typedef unsigned u32;
  typedef unsigned long long u64;
)";

}  // namespace

Gpu::Gpu() {
  const auto get_address = jit::os::Library::open("libcuda.so.1")
                               .find<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2");
  const auto load = [&]<class Pointer>(const char* name, Pointer& function) {
    void* address = nullptr;
    if (get_address != nullptr) {
      get_address(name, &address, kApiVersion, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    }
    if (address == nullptr) throw std::runtime_error(fmt::format("the driver lacks {}", name));
    function = reinterpret_cast<Pointer>(address);
  };
#define KIT_LOAD(name, version) load(#name, name);
  KIT_DRIVER_FUNCTIONS(KIT_LOAD)
#undef KIT_LOAD

  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  simulated = fusejit::sim::on_simulated_gpu();
}

Gpu::~Gpu() {
  cuCtxSynchronize();
  for (; !clean_ups_.empty(); clean_ups_.pop_back()) clean_ups_.back()();
  cuCtxSetCurrent(nullptr);
  cuDevicePrimaryCtxRelease(device);
}

std::string Gpu::name_of(CUresult result) const {
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  return name != nullptr ? name : std::to_string(result);
}

void Gpu::check(CUresult result, std::source_location where) const {
  if (result == CUDA_SUCCESS) return;
  throw std::runtime_error(
      fmt::format("{}:{}: {}", where.file_name(), where.line(), name_of(result)));
}

int Gpu::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(cuDeviceGetAttribute(&value, which, device));
  return value;
}

int Gpu::architecture() const {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

std::string Gpu::compile(const std::string& source) const {
  return jit::codegen::cuda::run_nvrtc(kPrelude + source, architecture()).code;
}

CUfunction Gpu::kernel_in(CUmodule module) const {
  CUfunction function = nullptr;
  check(cuModuleGetFunction(&function, module, "probe"));
  return function;
}

CUfunction Gpu::kernel(const std::string& source) {
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, compile(source).c_str()));
  on_exit([=, this] { cuModuleUnload(module); });
  return kernel_in(module);
}

void Gpu::launch(CUfunction kernel, Launch shape, std::vector<std::uint64_t> arguments) const {
  std::size_t bytes = arguments.size() * sizeof(std::uint64_t);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &bytes, CU_LAUNCH_PARAM_END};
  check(cuLaunchKernel(kernel, shape.blocks, 1, 1, shape.threads, 1, 1, 0, shape.stream, nullptr,
                       arguments.empty() ? nullptr : extra));
}

CUstream Gpu::stream(unsigned flags) {
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, flags));
  on_exit([=, this] { cuStreamDestroy(stream); });
  return stream;
}

CUevent Gpu::event(unsigned flags) {
  CUevent event = nullptr;
  check(cuEventCreate(&event, flags));
  on_exit([=, this] { cuEventDestroy(event); });
  return event;
}

CUgraphExec Gpu::instantiate(CUgraph graph) {
  on_exit([=, this] { cuGraphDestroy(graph); });
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiateWithFlags(&executable, graph, 0));
  on_exit([=, this] { cuGraphExecDestroy(executable); });
  return executable;
}

void Gpu::clear(CUdeviceptr data, std::size_t bytes) const {
  wait();
  check(cuMemsetD8(data, 0, bytes));
  wait();
}

CUdeviceptr Gpu::zeros(std::size_t bytes) {
  CUdeviceptr data = 0;
  check(cuMemAlloc(&data, bytes));
  on_exit([=, this] { cuMemFree(data); });
  clear(data, bytes);
  return data;
}

}  // namespace kit
