#include "runtime/cuda/driver.h"

#include "base/errors.h"
#include "runtime/cuda/devices.h"
#include "runtime/os/mutex.h"
#include "runtime/os/os.h"

namespace jit::runtime::cuda {
namespace {

// Fixed, since signatures change from one version to the next under the same name.
constexpr int kApiVersion = 12000;
// The oldest driver that loads what NVRTC 13 makes.
constexpr int kOldestDriver = 13000;
constexpr std::string_view kGetDriver = "install NVIDIA's driver 580 or later";

os::Library open_driver() {
  try {
    return os::Library::open(kDriverLibrary);
  } catch (const Error& error) {
    fail("{} ({}); {}", kNoDriver, error.what(), kGetDriver);
  }
}

Driver load_driver() {
  const os::Library library = open_driver();
  Driver api;
  const auto get_version = library.find<PFN_cuDriverGetVersion_v2020>("cuDriverGetVersion");
  const auto get_address = library.find<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2");
  if (get_version == nullptr || get_version(&api.version) != CUDA_SUCCESS) {
    fail("{} ({} is a stub); {}", kNoDriver, kDriverLibrary, kGetDriver);
  }
  if (api.version < kOldestDriver || get_address == nullptr) {
    fail("the NVIDIA driver is too old: it supports CUDA {}.{}, and fusejit needs {}.0; {}",
         api.version / 1000, api.version % 1000 / 10, kOldestDriver / 1000, kGetDriver);
  }

  const auto load = [&]<class Pointer>(const char* name, Pointer& function) {
    void* address = nullptr;  // a missing function is success with a null address
    get_address(name, &address, kApiVersion, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    if (address == nullptr) fail("the NVIDIA driver lacks {}; {}", name, kGetDriver);
    function = reinterpret_cast<Pointer>(address);
  };
#define JIT_LOAD(name, version) load(#name, api.name);
  JIT_DRIVER_FUNCTIONS(JIT_LOAD)
#undef JIT_LOAD
  return api;
}

std::string_view advice(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return "free some of the GPU's memory: drop tensors and call jit::release_memory()";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_LAUNCH_FAILED:
      return "a kernel has faulted, and the process must restart before it can use the GPU again; "
             "check that memory given to from_blob is as large as stated and still allocated";
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return "Options::fuse = false makes smaller kernels";
    case CUDA_ERROR_NO_BINARY_FOR_GPU: return "compile for exactly this GPU's architecture";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return "update NVIDIA's driver, which is older than NVRTC";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "libcuda.so.1 does not match the kernel's driver: reboot after an update, and keep "
             "CUDA's compat folder off the library path";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return "another process may hold the GPU exclusively; `nvidia-smi` shows which";
    case CUDA_ERROR_NOT_INITIALIZED:
      if (os::fork_generation() > 0) return "CUDA does not survive fork: fork before its first use";
      [[fallthrough]];
    default: return "`fusejit doctor` shows the state of the driver and the devices";
  }
}

}  // namespace

const Driver& driver() {
  static const Driver api = load_driver();
  return api;
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  const char* text = nullptr;
  driver().cuGetErrorName(result, &name);
  driver().cuGetErrorString(result, &text);
  fail("cannot {}: {} ({}); {}", action, text != nullptr ? text : "unknown error",
       name != nullptr ? name : std::to_string(result), advice(result));
}

}  // namespace jit::runtime::cuda
