#include "runtime/cuda/code.h"

#include <algorithm>

#include "base/errors.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/plan/grid.h"

namespace jit::runtime::cuda {
std::shared_ptr<const Code> CudaBackend::load(const Plan& plan,
                                              std::span<const Array> /*constants*/) {
  auto code = std::make_shared<CudaCode>(shared_from_this());
  code->tf32 = plan.tf32;
  for (const Plan::Check& each : plan.checks) code->check_buffers.push_back(each.buffer);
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
      graphs_.clear();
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

CudaCode::~CudaCode() {
  backend->drain();
  backend->graphs().forget(*this);
  const Activation active(backend->context());
  for (CUmodule module : modules) driver().cuModuleUnload(module);
}

// Kernels stride over the grid, so one that is cut to the limit still covers every element.
unsigned KernelCall::blocks() const {
  return std::min(block_count(kernel().plan, launch_.elements, launch_.sizes),
                  code_.backend->max_blocks());
}

void KernelCall::launch(CUstream stream) {
  const auto& [function, plan] = kernel();
  std::size_t bytes = arguments().size_bytes();
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, words_.data(),
                             CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  const CUresult result = driver().cuLaunchKernel(function, blocks(), 1, 1, plan.threads, 1, 1, 0,
                                                  stream, nullptr, extra.data());
  if (result != CUDA_SUCCESS) check(result, "launch " + plan.name);
}

void KernelCall::replace(CUgraphNode node, CUgraphExec graph) {
  const auto& [function, plan] = kernel();
  std::array<void*, kMaxKernelArguments> pointers;
  for (std::size_t i = 0; i < count_; ++i) pointers[i] = &words_[i];
  CUDA_KERNEL_NODE_PARAMS call{};
  call.func = function;
  call.gridDimX = blocks();
  call.blockDimX = plan.threads;
  call.gridDimY = call.gridDimZ = call.blockDimY = call.blockDimZ = 1;
  call.kernelParams = pointers.data();
  const CUresult result = driver().cuGraphExecKernelNodeSetParams(graph, node, &call);
  if (result != CUDA_SUCCESS) check(result, "give new arguments to " + plan.name);
}

}  // namespace jit::runtime::cuda
