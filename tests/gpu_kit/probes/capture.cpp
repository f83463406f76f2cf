// Which calls a stream capture tolerates, from its own thread and from another.

#include <thread>

#include "gpu_kit/probes/probes.h"
#include "sim/control.h"

namespace kit {
namespace {

constexpr const char* kIncrement = "KERNEL(u32* counter) { ++*counter; }";

/// A call to make during a capture. It may replace `kernel`, which is then captured.
using Call = std::function<CUresult(CUfunction& kernel)>;

CUresult on_another_thread(Gpu& gpu, const Call& call, CUfunction& kernel) {
  CUresult result = CUDA_SUCCESS;
  std::thread([&] {
    result = gpu.cuCtxSetCurrent(gpu.context);
    if (result == CUDA_SUCCESS) result = call(kernel);
  }).join();
  return result;
}

/// Captures a launch, the call and another launch; then replays them if the capture has survived.
Json attempt(Gpu& gpu, CUstreamCaptureMode mode, CUfunction kernel, const Call& call) {
  const CUstream stream = gpu.stream();
  CUdeviceptr counter = gpu.zeros(sizeof(unsigned));
  void* arguments[] = {&counter};
  const auto launch = [&] {
    return gpu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
  };

  gpu.check(gpu.cuStreamBeginCapture(stream, mode));
  gpu.check(launch());
  Json findings{{"call", gpu.name_of(call(kernel))}};
  findings["next_launch"] = gpu.name_of(launch());
  CUgraph graph = nullptr;
  const CUresult ended = gpu.cuStreamEndCapture(stream, &graph);
  findings["end_capture"] = gpu.name_of(ended);
  // The simulated GPU counts a refused call as a mistake, but here it is the question.
  if (const auto sim = fusejit::sim::Control::find(); sim && ended != CUDA_SUCCESS) {
    sim->take_faults();
  }

  if (ended == CUDA_SUCCESS) {
    gpu.check(gpu.cuGraphLaunch(gpu.instantiate(graph), stream));
    findings["replays_both_launches"] = gpu.download<unsigned>(counter, 1)[0] == 2;
  }
  return findings;
}

std::vector<std::pair<const char*, Call>> calls_to_try(Gpu& gpu, const std::string& image) {
  const auto load = [&](CUmodule& module) {
    const CUresult result = gpu.cuModuleLoadData(&module, image.c_str());
    if (result == CUDA_SUCCESS) gpu.on_exit([&gpu, module] { gpu.cuModuleUnload(module); });
    return result;
  };
  const Call load_module = [&gpu, load](CUfunction& kernel) {
    CUmodule module = nullptr;
    const CUresult result = load(module);
    return result == CUDA_SUCCESS ? gpu.cuModuleGetFunction(&kernel, module, "probe") : result;
  };

  // The driver loads lazily, so a function's code may reach the device only when it is asked for.
  CUmodule untouched = nullptr;
  gpu.check(load(untouched));
  const Call get_function = [&gpu, untouched](CUfunction& kernel) {
    return gpu.cuModuleGetFunction(&kernel, untouched, "probe");
  };

  const Call allocate = [&gpu](CUfunction&) {
    CUdeviceptr data = 0;
    const CUresult result = gpu.cuMemAlloc(&data, 4 << 20);
    if (result == CUDA_SUCCESS) gpu.on_exit([&gpu, data] { gpu.cuMemFree(data); });
    return result;
  };
  const Call allocate_pinned = [&gpu](CUfunction&) {
    void* data = nullptr;
    const CUresult result = gpu.cuMemAllocHost(&data, 4 << 20);
    if (result == CUDA_SUCCESS) gpu.on_exit([&gpu, data] { gpu.cuMemFreeHost(data); });
    return result;
  };

  CUdeviceptr spare = 0;
  gpu.check(gpu.cuMemAlloc(&spare, 4 << 20));
  const Call free = [&gpu, spare](CUfunction&) {
    const CUresult result = gpu.cuMemFree(spare);
    if (result != CUDA_SUCCESS) gpu.on_exit([&gpu, spare] { gpu.cuMemFree(spare); });
    return result;
  };
  return {{"load_module", load_module},
          {"get_function", get_function},
          {"allocate", allocate},
          {"allocate_pinned", allocate_pinned},
          {"free", free}};
}

}  // namespace

Json calls_during_capture(Gpu& gpu, CUstreamCaptureMode mode) {
  const std::string image = gpu.compile(kIncrement);
  const CUfunction kernel = gpu.kernel(kIncrement);
  const Json control = attempt(gpu, mode, kernel, [](CUfunction&) { return CUDA_SUCCESS; });
  if (!control.value("replays_both_launches", false)) {
    throw std::runtime_error("an undisturbed capture fails: " + control.dump());
  }

  Json findings;
  for (const auto& [name, call] : calls_to_try(gpu, image)) {
    findings["same_thread"][name] = attempt(gpu, mode, kernel, call);
  }
  for (const auto& [name, call] : calls_to_try(gpu, image)) {
    findings["other_thread"][name] = attempt(
        gpu, mode, kernel, [&](CUfunction& next) { return on_another_thread(gpu, call, next); });
  }
  return findings;
}

}  // namespace kit
