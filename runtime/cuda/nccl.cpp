#include "runtime/cuda/nccl.h"

#include "base/errors.h"
#include "runtime/cuda/devices.h"

namespace jit::runtime::cuda {
namespace {

constexpr int kInvalidUsage = 5;
constexpr std::string_view kGetLibrary =
    "install NCCL 2 (`pip install nvidia-nccl-cu13`) and put it on the library path, or set "
    "FUSEJIT_NCCL to its file";

os::Library open_library() {
  try {
    return os::Library::open_from_toolkit("libnccl.so.2", "FUSEJIT_NCCL");
  } catch (const Error& error) {
    fail("NCCL is missing ({}); {}", error.what(), kGetLibrary);
  }
}

Nccl load_library() {
  const os::Library library = open_library();
  const auto load = [&]<class Pointer>(const char* name, Pointer& function) {
    function = library.find<Pointer>(name);
    if (function == nullptr) fail("NCCL lacks {}; {}", name, kGetLibrary);
  };
  Nccl api;
#define JIT_LOAD(Result, name, ...) load(#name, api.name);
  JIT_NCCL_FUNCTIONS(JIT_LOAD)
#undef JIT_LOAD
  return api;
}

}  // namespace

const Nccl& nccl() {
  static const Nccl api = load_library();
  return api;
}

std::string nccl_version() {
  int version = 0;
  check_nccl(nccl().ncclGetVersion(&version), "ask for the version");
  return fmt::format("{}.{}", version / 10000, version / 100 % 100);
}

void check_nccl(int result, std::string_view action) {
  if (result == 0) return;
  fail("cannot {}: NCCL answers '{}'; {}", action, nccl().ncclGetErrorString(result),
       result == kInvalidUsage ? "each rank needs a GPU of its own: start no more on a machine "
                                 "than it has, and call distributed::init() first"
                               : "NCCL_DEBUG=WARN makes it say why");
}

}  // namespace jit::runtime::cuda
