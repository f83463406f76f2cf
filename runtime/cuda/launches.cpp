#include "runtime/cuda/launches.h"

#include <algorithm>

namespace jit::runtime::cuda {
namespace {

/// For each buffer, an address that is no better aligned than the buffer is in any pass.
std::vector<std::uint64_t> least_aligned(const Step& step) {
  std::vector<std::uint64_t> buffers(step.buffers.begin(), step.buffers.end());
  for (const Binding::Loop& loop : step.binding.loops) {
    for (const Plan::Loop::Carry& carry : loop.plan->carries) {
      buffers[carry.next] |= buffers[carry.result] % kBufferAlignment;
      buffers[carry.buffer] = buffers[carry.next];
    }
    for (std::size_t i = 0; const auto& [buffer, whole] : loop.plan->slices)
      buffers[buffer] = buffers[whole] | loop.slice_bytes[i++] % kBufferAlignment;
  }
  return buffers;
}

}  // namespace

Launches::Launches(const Step& step, Matmuls& matmuls) : step_(step), matmuls_(matmuls) {
  const std::vector<Binding::Launch>& launches = step.binding.launches;
  if (std::ranges::none_of(launches, [](auto& launch) { return launch.matmul.has_value(); }))
    return;
  const std::vector<std::uint64_t> buffers = least_aligned(step);
  prepared_.reserve(launches.size());
  std::int64_t count = 0;
  for (const Binding::Launch& launch : launches) {
    Matmuls::Prepared& matmul = prepared_.emplace_back();
    if (launch.matmul && launch.repeats > 0)
      matmul = matmuls.prepare(*launch.matmul, buffers, code_of(step).tf32);
    workspace_bytes_ = std::max(workspace_bytes_, matmul.workspace_bytes());
    count += launch.repeats *
             (std::ssize(matmul.calls) + (has_kernel(launch) || launch.plan->collective ? 1 : 0));
  }
  step.timings->set_launches(count);
}

bool Launches::has_kernel(const Binding::Launch& launch) const {
  return launch.plan->kernel >= 0 && !(launch.matmul && matmul_of(launch).absorbs_epilogue);
}

void Launches::enqueue_one(const Binding::Launch& launch, Addresses buffers, void* workspace,
                           CUstream stream) const {
  if (const auto& matmul = launch.matmul) {
    if (matmul->k == 0) {
      check(driver().cuMemsetD8Async(buffers[matmul->c], 0,
                                     launch.elements * itemsize(matmul->dtype), stream),
            "clear an empty matmul's result");
    }
    matmuls_.launch(matmul_of(launch), *matmul, buffers, workspace, stream);
  }
  if (has_kernel(launch)) KernelCall(code_of(step_), launch, buffers).launch(stream);
}

void Launches::enqueue(Addresses buffers, void* workspace, CUstream stream, const Around& around,
                       Communicator* communicator) const {
  const auto launch_one = [&](const Binding::Launch& launch, Addresses current) {
    const auto enqueue = [&] {
      if (launch.plan->collective) return communicator->start(launch, current);
      enqueue_one(launch, current, workspace, stream);
    };
    if (!around) return enqueue();
    around(launch, current, std::cref(enqueue));
  };
  const auto copy = [&](CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
    copy_on_device(to, from, bytes, stream);
  };
  if (step_.binding.collectives.empty())
    return run_sequence(step_.binding, buffers, launch_one, copy);
  communicator->begin_step(stream);
  ranks::run_overlapped(step_.binding, buffers, *communicator, launch_one, copy);
}

void copy_on_device(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  check(driver().cuMemcpyDtoDAsync(to, from, bytes, stream), "copy on the GPU");
}

}  // namespace jit::runtime::cuda
