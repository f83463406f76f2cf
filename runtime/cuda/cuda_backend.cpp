#include "runtime/cuda/cuda_backend.h"

#include <array>

#include "base/errors.h"
#include "runtime/cuda/graph_holds.h"

namespace jit::runtime::cuda {
namespace {

CUdeviceptr device_pointer(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

struct CudaCode final : Code {
  struct Kernel {
    CUfunction function;
    Plan::Kernel plan;
  };

  explicit CudaCode(std::shared_ptr<CudaBackend> backend) : backend(std::move(backend)) {}

  ~CudaCode() override {
    backend->drain();
    const Activation active(backend->context());
    for (CUmodule module : modules) driver().cuModuleUnload(module);
  }

  std::shared_ptr<CudaBackend> backend;
  std::vector<CUmodule> modules;
  std::vector<Kernel> kernels;
};

/// A CUBIN runs on its own major version from its minor up; PTX on anything later too.
bool runs_on(int compiled, bool is_ptx, int device) {
  return compiled > 0 && compiled <= device && (is_ptx || compiled / 10 == device / 10);
}

std::vector<std::shared_ptr<const void>> owners_of(const Step& step) {
  std::vector<std::shared_ptr<const void>> owners{step.code, step.temporaries};
  for (const Array* input : step.inputs) owners.push_back(input->storage);
  for (const Array& output : step.outputs) owners.push_back(output.storage);
  return owners;
}

}  // namespace

CudaBackend::CudaBackend(int index, Gpu gpu)
    : Backend(Device::cuda(index)),
      gpu_(std::move(gpu)),
      context_(index),
      max_blocks_(context_.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)) {}

std::string CudaBackend::memory_advice() {
  const Activation active(context_);
  std::size_t free = 0;
  std::size_t total = 0;
  check(driver().cuMemGetInfo(&free, &total), "query the GPU's memory");
  return fmt::format(
      "{} of its {} MiB are free: drop tensors, donate arguments or use smaller ones", free >> 20,
      total >> 20);
}

void* CudaBackend::obtain(std::size_t bytes) {
  const Activation active(context_);
  CUdeviceptr block = 0;
  const CUresult result = driver().cuMemAlloc(&block, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    release_graph_holds();  // into the pool, which gives it all back and tries again
    return nullptr;
  }
  check(result, "allocate memory on the GPU");
  return reinterpret_cast<void*>(block);
}

void CudaBackend::give_back(void* block, std::size_t /*bytes*/) {
  drain();
  const Activation active(context_);
  driver().cuMemFree(device_pointer(block));
}

void CudaBackend::check_borrowed(const void* address, DType dtype) {
  const Activation active(context_);
  int index = -1;
  const CUresult result = driver().cuPointerGetAttribute(
      &index, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, device_pointer(address));
  if (result == CUDA_ERROR_INVALID_VALUE) fail("the pointer is not to CUDA memory");
  check(result, "look up the pointer");
  if (index != device().index()) fail("the pointer is to cuda:{}, not {}", index, device());
  CUcontext owner = nullptr;  // stays null for memory of no context, such as cudaMallocAsync's
  driver().cuPointerGetAttribute(static_cast<void*>(&owner), CU_POINTER_ATTRIBUTE_CONTEXT,
                                 device_pointer(address));
  if (owner != nullptr && owner != context_.handle()) {
    fail("the memory does not belong to the primary context of {}", device());
  }
  if (device_pointer(address) % itemsize(dtype) != 0) {
    fail("on CUDA, a pointer to {} must be a multiple of {}", dtype, itemsize(dtype));
  }
}

void CudaBackend::complete(std::string_view action, const std::function<CUresult(CUstream)>& work) {
  timeline_.enqueue([&](Timeline::Queue queue) {
    if (queue.capture != nullptr) fail("cannot {} while the stream is being captured", action);
    check(work(queue.stream), action);
  });
  check(timeline_.finish(), action);
}

void CudaBackend::upload(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  // Also during a capture, where a first call may have constants to upload.
  timeline_.enqueue_uncaptured([&](CUstream stream) {
    check(driver().cuMemcpyHtoDAsync(device_pointer(to), from, bytes, stream), "copy to the GPU");
  });
  check(timeline_.finish(), "copy to the GPU");
}

void CudaBackend::download(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  complete("read from the GPU", [&](CUstream stream) {
    return driver().cuMemcpyDtoHAsync(to, device_pointer(from), bytes, stream);
  });
}

void CudaBackend::wait() {
  complete("wait for the GPU", [](CUstream) { return CUDA_SUCCESS; });
  timeline_.enqueue([&](Timeline::Queue) { timer_.collect(); });
  release_graph_holds();
}

std::shared_ptr<const Code> CudaBackend::load(const Plan& plan) {
  auto code = std::make_shared<CudaCode>(shared_from_this());
  const Activation active(context_);
  for (const Plan::Module& module : plan.modules) {
    if (!runs_on(cuda_architecture(plan.target), module.is_ptx, gpu_.architecture)) {
      fail("code compiled for {} cannot run on {}, which is {}", plan.target, device(),
           target().name());
    }
    CUmodule loaded = nullptr;
    CUresult result = driver().cuModuleLoadData(&loaded, module.code.c_str());
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      pool_.trim(0);
      result = driver().cuModuleLoadData(&loaded, module.code.c_str());
    }
    check(result, "load kernels");
    code->modules.push_back(loaded);
  }
  for (const Plan::Kernel& kernel : plan.kernels) {
    CUfunction function = nullptr;
    check(
        driver().cuModuleGetFunction(&function, code->modules[kernel.module], kernel.name.c_str()),
        "find a kernel");
    code->kernels.push_back({function, kernel});
  }
  return code;
}

void CudaBackend::launch_all(const Step& step, CUstream stream) const {
  const auto& code = static_cast<const CudaCode&>(*step.code);
  std::array<std::uint64_t, kMaxKernelArguments> words;
  for (const Binding::Launch& launch : step.binding.launches) {
    const auto& [function, kernel] = code.kernels[launch.plan->kernel];
    std::size_t bytes = pack_arguments(launch, step.buffers, words.data()) * sizeof words[0];
    std::array<void*, 5> arguments{CU_LAUNCH_PARAM_BUFFER_POINTER, words.data(),
                                   CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    // Kernels stride over the grid, so one that is cut to the limit still covers every element.
    const std::int64_t blocks = std::min((launch.elements - 1) / kernel.granule + 1, max_blocks_);
    const CUresult result = driver().cuLaunchKernel(function, blocks, 1, 1, kernel.threads, 1, 1, 0,
                                                    stream, nullptr, arguments.data());
    if (result != CUDA_SUCCESS) check(result, "launch " + kernel.name);
  }
}

void CudaBackend::run(const Step& step) {
  bool is_captured = false;
  timeline_.enqueue([&](Timeline::Queue queue) {
    is_captured = queue.capture != nullptr;
    if (is_captured) {
      hold_for_graph(queue.capture, owners_of(step));
      launch_all(step, queue.stream);
    } else {
      timer_.time(queue.stream, step.timings, [&] { launch_all(step, queue.stream); });
    }
  });
  // Deleters and unloading code may wait for the whole device, which no capture survives.
  if (!is_captured) release_graph_holds();
}

}  // namespace jit::runtime::cuda
