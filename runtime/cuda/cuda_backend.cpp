#include "runtime/cuda/cuda_backend.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "runtime/cuda/graph_holds.h"
#include "runtime/plan/grid.h"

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
  bool tf32 = false;
};

/// A CUBIN runs on its own major version from its minor up; PTX on anything later too.
bool runs_on(int compiled, bool is_ptx, int device) {
  return compiled > 0 && compiled <= device && (is_ptx || compiled / 10 == device / 10);
}

void launch_kernel(const CudaCode::Kernel& loaded, const Binding::Launch& launch,
                   std::span<const std::uint64_t> buffers, std::int64_t max_blocks,
                   CUstream stream) {
  const auto& [function, kernel] = loaded;
  std::array<std::uint64_t, kMaxKernelArguments> words;
  std::size_t bytes = pack_arguments(launch, buffers, words.data()) * sizeof words[0];
  std::array<void*, 5> arguments{CU_LAUNCH_PARAM_BUFFER_POINTER, words.data(),
                                 CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  // Kernels stride over the grid, so one that is cut to the limit still covers every element.
  const std::int64_t blocks =
      std::min(block_count(kernel, launch.elements, launch.sizes), max_blocks);
  const CUresult result = driver().cuLaunchKernel(function, blocks, 1, 1, kernel.threads, 1, 1, 0,
                                                  stream, nullptr, arguments.data());
  if (result != CUDA_SUCCESS) check(result, "launch " + kernel.name);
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

void CudaBackend::collect(std::int64_t number) {
  timeline_.enqueue_uncaptured([&](CUstream) {
    timer_.collect();
    verdicts_.settle(number);
  });
}

void CudaBackend::check_indices(const Array& array) {
  if (verdicts_.is_open(array)) wait();
  if (const std::string error = verdicts_.error_in(array); !error.empty()) throw Error(error);
}

void CudaBackend::wait() {
  const std::int64_t started = timer_.started();
  complete("wait for the GPU", [](CUstream) { return CUDA_SUCCESS; });
  collect(started);
  release_graph_holds();
}

std::shared_ptr<const Code> CudaBackend::load(const Plan& plan,
                                              std::span<const Array> /*constants*/) {
  auto code = std::make_shared<CudaCode>(shared_from_this());
  code->tf32 = plan.tf32;
  if (std::ranges::any_of(plan.launches, [](auto& launch) { return launch.matmul.has_value(); }))
    matmuls_.start();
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

CudaBackend::LibraryWork CudaBackend::prepare_matmuls(const Step& step) {
  const bool tf32 = static_cast<const CudaCode&>(*step.code).tf32;
  LibraryWork work;
  std::size_t workspace_bytes = 0;
  std::int64_t launches = 0;
  for (const Binding::Launch& launch : step.binding.launches) {
    if (launch.plan->kernel >= 0) ++launches;
    if (!launch.matmul) continue;
    const auto& matmul = work.matmuls.emplace_back(matmuls_.prepare(launch, step.buffers, tf32));
    workspace_bytes = std::max(workspace_bytes, matmul.workspace_bytes());
    launches += std::ssize(matmul.calls) - (matmul.absorbs_epilogue ? 1 : 0);
  }
  if (workspace_bytes > 0)
    work.workspace = std::make_shared<Storage>(shared_from_this(), workspace_bytes);
  if (!work.matmuls.empty()) step.timings->set_launches(launches);
  return work;
}

void CudaBackend::launch_all(const Step& step, const LibraryWork& work, CUstream stream) {
  const auto& code = static_cast<const CudaCode&>(*step.code);
  void* workspace = work.workspace != nullptr ? work.workspace->address() : nullptr;
  for (auto next = work.matmuls.begin(); const Binding::Launch& launch : step.binding.launches) {
    if (is_needless(launch, step.buffers)) continue;
    if (launch.matmul) {
      const Matmuls::Prepared& matmul = *next++;
      if (matmul.calls.empty()) {
        check(driver().cuMemsetD8Async(step.buffers[launch.matmul->c], 0,
                                       launch.elements * itemsize(launch.matmul->dtype), stream),
              "clear an empty matmul's result");
      }
      matmuls_.launch(matmul, workspace, stream);
      if (matmul.absorbs_epilogue || launch.plan->kernel < 0) continue;
    }
    launch_kernel(code.kernels[launch.plan->kernel], launch, step.buffers, max_blocks_, stream);
  }
}

void CudaBackend::run(const Step& step) {
  const LibraryWork work = prepare_matmuls(step);
  const std::int64_t started = timer_.started();
  bool is_captured = false;
  timeline_.enqueue([&](Timeline::Queue queue) {
    is_captured = queue.capture != nullptr;
    if (is_captured) {
      collect(started);  // since a captured step waits for all earlier work
      std::vector<std::shared_ptr<const void>> owners = owners_of(step);
      owners.push_back(work.workspace);
      owners.push_back(verdicts_.note_captured(step, queue.stream));
      hold_for_graph(queue.capture, std::move(owners));
      launch_all(step, work, queue.stream);
    } else {
      verdicts_.note(step, timer_.started() + 1);
      timer_.time(queue.stream, step.timings, [&] { launch_all(step, work, queue.stream); });
      verdicts_.settle(timer_.finished());
    }
  });
  // Deleters and unloading code may wait for the whole device, which no capture survives.
  if (!is_captured) release_graph_holds();
}

}  // namespace jit::runtime::cuda
