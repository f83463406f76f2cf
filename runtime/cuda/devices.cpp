#include "runtime/cuda/devices.h"

#include <array>
#include <map>

#include "base/errors.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/cuda/graph_holds.h"
#include "runtime/os/os.h"

namespace jit::runtime::cuda {
namespace {

Gpu describe_gpu(int index) {
  const Driver& api = driver();
  const auto query = [](CUresult result) { check(result, "query the GPU"); };
  CUdevice device = 0;
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  std::size_t memory = 0;
  query(api.cuDeviceGet(&device, index));
  query(api.cuDeviceGetName(name.data(), name.size(), device));
  query(api.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  query(api.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  query(api.cuDeviceTotalMem(&memory, device));

  Gpu gpu{name.data(), 10 * major + minor, memory, ""};
  if (gpu.architecture < kOldestCudaArchitecture) {
    gpu.problem = fmt::format("{} is sm_{}, and fusejit needs a GPU of sm_{} or later", gpu.name,
                              gpu.architecture, kOldestCudaArchitecture);
  }
  return gpu;
}

Survey take_survey() {
  Survey result;
  try {
    result.driver_version = driver().version;
    const CUresult started = driver().cuInit(0);
    int count = 0;
    if (started != CUDA_ERROR_NO_DEVICE && started != CUDA_ERROR_STUB_LIBRARY) {
      check(started, "start the NVIDIA driver");
      check(driver().cuDeviceGetCount(&count), "count the GPUs");
    }
    for (int index = 0; index < count; ++index) result.gpus.push_back(describe_gpu(index));
    result.has_gpu = count > 0;
    if (count == 0) result.problem = "the NVIDIA driver finds no GPU; check CUDA_VISIBLE_DEVICES";
  } catch (const Error& error) {
    result.problem = error.what();
    result.has_gpu = !result.problem.starts_with(kNoDriver);
    result.gpus.clear();
  }
  return result;
}

struct Registry {
  os::Mutex mutex;
  std::map<int, std::shared_ptr<CudaBackend>> backends;
};

Registry& registry() {
  static Registry* const instance = [] {
    os::at_exit([](int /*status*/) {
      release_graph_holds();
      registry().backends.clear();
    });
    return new Registry;
  }();
  return *instance;
}

std::shared_ptr<CudaBackend> start(int index) {
  // The driver comes first, so that it is still there when the registry is emptied.
  const auto& [has_gpu, problem, version, gpus] = survey();
  const std::lock_guard lock(registry().mutex);
  auto& backends = registry().backends;
  if (const auto found = backends.find(index); found != backends.end()) return found->second;

  if (gpus.empty()) fail("cannot use cuda:{}: {}", index, problem);
  if (index >= std::ssize(gpus))
    fail("cannot use cuda:{}: the last GPU is cuda:{}", index, gpus.size() - 1);
  if (!gpus[index].problem.empty()) fail("cannot use cuda:{}: {}", index, gpus[index].problem);
  return backends[index] = std::make_shared<CudaBackend>(index, gpus[index]);
}

constinit std::atomic<bool> any_started = false;

}  // namespace

const Survey& survey() {
  static const auto* const result = new Survey(take_survey());
  return *result;
}

std::shared_ptr<Backend> backend(int index) {
  std::shared_ptr<Backend> started = start(index);
  any_started = true;
  return started;
}

std::vector<std::shared_ptr<Backend>> started_backends() {
  std::vector<std::shared_ptr<Backend>> started;
  if (!any_started) return started;
  release_graph_holds();
  const std::lock_guard lock(registry().mutex);
  for (const auto& [index, backend] : registry().backends) started.push_back(backend);
  return started;
}

void release_graphs() {
  for (const std::shared_ptr<Backend>& backend : started_backends())
    static_cast<CudaBackend&>(*backend).graphs().clear();
}

std::shared_ptr<void> enter_stream(int index, void* stream) {
  struct Entered {
    Entered(std::shared_ptr<CudaBackend> started, CUstream stream)
        : backend(std::move(started)), scope(backend->timeline(), stream) {}

    std::shared_ptr<CudaBackend> backend;
    Timeline::Scope scope;
  };
  return std::make_shared<Entered>(start(index), static_cast<CUstream>(stream));
}

}  // namespace jit::runtime::cuda
