// Stands in for the rest of this folder in a build without the CUDA toolkit.

#include "base/errors.h"
#include "runtime/cuda/devices.h"
#include "runtime/os/os.h"

namespace jit::runtime::cuda {
namespace {

bool has_driver() {
  try {
    os::Library::open(kDriverLibrary);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

const Survey& survey() {
  static const Survey result{has_driver(), std::string(kCpuOnlyBuild), 0, {}};
  return result;
}

std::string cublaslt_version() { fail("{}", kCpuOnlyBuild); }
std::string nccl_version() { fail("{}", kCpuOnlyBuild); }
std::shared_ptr<Backend> backend(int index) {
  fail("cannot use cuda:{}: {}", index, kCpuOnlyBuild);
}
std::vector<std::shared_ptr<Backend>> started_backends() { return {}; }
void release_graphs() {}
std::shared_ptr<void> enter_stream(int index, void* /*stream*/) { return backend(index); }

}  // namespace jit::runtime::cuda
