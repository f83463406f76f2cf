#include "runtime/cuda/cublaslt.h"

#include "base/errors.h"
#include "runtime/cuda/devices.h"
#include "runtime/os/os.h"

namespace jit::runtime::cuda {
namespace {

constexpr std::size_t kOldestVersion = 130000;
constexpr std::string_view kGetLibrary =
    "install cuBLAS 13 (the CUDA toolkit, or `pip install nvidia-cublas`) and put it on the "
    "library path, or set FUSEJIT_CUBLASLT to its file";

std::string version_text(std::size_t version) {
  return fmt::format("{}.{}", version / 10000, version / 100 % 100);
}

os::Library open_library() {
  try {
    const char* name = os::kIsWindows ? "cublasLt64_13.dll" : "libcublasLt.so.13";
    return os::Library::open_from_toolkit(name, "FUSEJIT_CUBLASLT");
  } catch (const Error& error) {
    fail("cuBLASLt is missing ({}); {}", error.what(), kGetLibrary);
  }
}

CublasLt load_library() {
  const os::Library library = open_library();
  const auto load = [&]<class Pointer>(const char* name, Pointer& function) {
    function = library.find<Pointer>(name);
    if (function == nullptr) fail("cuBLASLt lacks {}; {}", name, kGetLibrary);
  };
  CublasLt api;
  decltype(&cublasLtGetVersion) get_version = nullptr;
  load("cublasLtGetVersion", get_version);
  api.version = get_version();
  if (api.version < kOldestVersion)
    fail("cuBLASLt {} is too old; {}", version_text(api.version), kGetLibrary);
#define JIT_LOAD(name) load(#name, api.name);
  JIT_CUBLASLT_FUNCTIONS(JIT_LOAD)
#undef JIT_LOAD
  return api;
}

std::string_view advice(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_ALLOC_FAILED:
      return "free some of the GPU's memory: drop tensors and call jit::release_memory()";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "an earlier kernel may have faulted";
    default: return "CUBLASLT_LOG_LEVEL=1 makes cuBLASLt say why";
  }
}

}  // namespace

const CublasLt& cublaslt() {
  static const CublasLt api = load_library();
  return api;
}

std::string cublaslt_version() { return version_text(cublaslt().version); }

void check(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail("cannot {}: cuBLASLt answers {}; {}", action, cublaslt().cublasLtGetStatusName(status),
       advice(status));
}

}  // namespace jit::runtime::cuda
