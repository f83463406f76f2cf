#include "runtime/cuda/cuda_backend.h"

#include "base/errors.h"
#include "runtime/cuda/graph_holds.h"
#include "runtime/ranks/joint_step.h"

namespace jit::runtime::cuda {
namespace {

CUdeviceptr device_pointer(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

/// Null if it needs none.
std::shared_ptr<Storage> workspace_for(const Launches& launches, std::shared_ptr<Backend> backend) {
  if (launches.workspace_bytes() == 0) return nullptr;
  return std::make_shared<Storage>(std::move(backend), launches.workspace_bytes());
}

void* address_of(const std::shared_ptr<Storage>& storage) {
  return storage != nullptr ? storage->address() : nullptr;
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
    // Into the pool, which gives it all back and tries again.
    release_graph_holds();
    graphs_.clear();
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

void CudaBackend::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  timeline_.enqueue([&](Timeline::Queue queue) {
    copy_on_device(device_pointer(to), device_pointer(from), bytes, queue.stream);
  });
}

void CudaBackend::collect(std::int64_t number) {
  timeline_.enqueue_uncaptured([&](CUstream) {
    timer_.collect();
    launch_timer_.collect();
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

void CudaBackend::submit(const Step& step, const std::function<void(CUstream)>& work) {
  timeline_.enqueue([&](Timeline::Queue queue) {
    verdicts_.note(step, timer_.started() + 1);
    timer_.time(queue.stream, step.timings, [&] { work(queue.stream); });
    verdicts_.settle(timer_.finished());
  });
}

void CudaBackend::launch_plainly(const Step& step) {
  const Launches launches(step, matmuls_);
  const std::shared_ptr<Storage> workspace = workspace_for(launches, shared_from_this());
  submit(step, [&](CUstream stream) {
    Launches::Around watch;
    if (step.watcher != nullptr) {
      watch = [&](const Binding::Launch& launch, Addresses, const auto& enqueue) {
        launch_timer_.watch(*step.watcher, launch, stream, enqueue);
      };
    }
    launches.enqueue(step.buffers, address_of(workspace), stream, watch, &communicator_);
  });
}

void CudaBackend::launch_jointly(const Step& step) {
  // A replay would leave out the ranks' agreement, which is the host's work.
  if (timeline_.is_captured()) fail("a step with collectives cannot be captured in a CUDA graph");
  nccl();  // if it is missing, that is an error and not the end of the job
  ranks::run_jointly(step.binding, device(), [&] {
    communicator_.connect();
    launch_plainly(step);
  });
}

void CudaBackend::record(const Step& step) {
  const Launches launches(step, matmuls_);
  const std::shared_ptr<Storage> workspace = workspace_for(launches, shared_from_this());
  const std::int64_t started = timer_.started();
  timeline_.enqueue([&](Timeline::Queue queue) {
    collect(started);  // since a captured step waits for all earlier work
    std::vector<std::shared_ptr<const void>> owners = owners_of(step);
    owners.push_back(workspace);
    owners.push_back(verdicts_.note_captured(step, queue.stream));
    hold_for_graph(queue.capture, std::move(owners));
    launches.enqueue(step.buffers, address_of(workspace), queue.stream);
  });
}

void CudaBackend::run(const Step& step) {
  if (!step.binding.collectives.empty()) return launch_jointly(step);
  if (timeline_.is_captured()) return record(step);
  const bool is_profiled = step.watcher != nullptr && step.watcher->wants_times();
  if (const std::shared_ptr<Graph> graph = is_profiled ? nullptr : graphs_.find(step)) {
    submit(step, [&](CUstream stream) { graph->launch(step, stream); });
  } else {
    launch_plainly(step);
  }
  // Deleters and unloading code may wait for the whole device, which no capture survives.
  release_graph_holds();
}

void CudaBackend::run_once(const Step& step) {
  const Launches launches(step, matmuls_);
  const std::shared_ptr<Storage> workspace = workspace_for(launches, shared_from_this());
  timeline_.enqueue_uncaptured(
      [&](CUstream stream) { launches.enqueue(step.buffers, address_of(workspace), stream); });
  // The caller's graph may be what gives the inputs their values.
  if (timeline_.is_captured()) record(step);
}

}  // namespace jit::runtime::cuda
