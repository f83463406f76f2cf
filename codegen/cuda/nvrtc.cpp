#include "codegen/cuda/nvrtc.h"

#include <nvrtc.h>

#include <array>
#include <memory>
#include <vector>

#include "base/errors.h"
#include "runtime/os/os.h"

namespace jit::codegen::cuda {
namespace {

constexpr int kMajorVersion = 13;
constexpr const char* kVariable = "FUSEJIT_NVRTC";
constexpr std::string_view kAdvice =
    "install NVRTC 13 (the CUDA toolkit, or `pip install nvidia-cuda-nvrtc`) and put it on the "
    "library path, or set FUSEJIT_NVRTC to its file";

#define JIT_NVRTC_FUNCTIONS(X) \
  X(nvrtcCompileProgram)       \
  X(nvrtcCreateProgram)        \
  X(nvrtcDestroyProgram)       \
  X(nvrtcGetCUBIN)             \
  X(nvrtcGetCUBINSize)         \
  X(nvrtcGetErrorString)       \
  X(nvrtcGetNumSupportedArchs) \
  X(nvrtcGetPTX)               \
  X(nvrtcGetPTXSize)           \
  X(nvrtcGetProgramLog)        \
  X(nvrtcGetProgramLogSize)    \
  X(nvrtcGetSupportedArchs)

struct Nvrtc {
#define JIT_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  JIT_NVRTC_FUNCTIONS(JIT_MEMBER)
#undef JIT_MEMBER

  int major = 0;
  int minor = 0;
  std::vector<int> architectures;  // ascending
};

os::Library open_nvrtc() {
  try {
    return os::Library::open_from_toolkit(fmt::format("libnvrtc.so.{}", kMajorVersion), kVariable);
  } catch (const Error& error) {
    fail("NVRTC, which compiles CUDA kernels, is missing ({}); {}", error.what(), kAdvice);
  }
}

/// NVRTC opens this library by its bare name, which fails off the loader's path (in a pip wheel,
/// for one) unless it is loaded already.
void preload_builtins(const Nvrtc& api) {
  const std::string name = fmt::format("libnvrtc-builtins.so.{}.{}", api.major, api.minor);
  try {
    if (const auto file = os::environment(kVariable)) {
      os::Library::open(std::filesystem::path(*file).replace_filename(name));
    } else {
      os::Library::open_from_toolkit(name, kVariable);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): NVRTC may find it, or will say so
  }
}

Nvrtc load_nvrtc() {
  const os::Library library = open_nvrtc();
  Nvrtc api;
  if (const auto version = library.find<decltype(&nvrtcVersion)>("nvrtcVersion"))
    version(&api.major, &api.minor);
  if (api.major != kMajorVersion) {
    fail("NVRTC {}.{} is too {}; {}", api.major, api.minor,
         api.major < kMajorVersion ? "old" : "new", kAdvice);
  }
#define JIT_LOAD(name)                                \
  api.name = library.find<decltype(api.name)>(#name); \
  if (api.name == nullptr) fail("NVRTC lacks {}; {}", #name, kAdvice);
  JIT_NVRTC_FUNCTIONS(JIT_LOAD)
#undef JIT_LOAD
  preload_builtins(api);

  int count = 0;
  api.nvrtcGetNumSupportedArchs(&count);
  api.architectures.resize(count);
  api.nvrtcGetSupportedArchs(api.architectures.data());
  return api;
}

const Nvrtc& nvrtc() {
  static const auto* const api = new Nvrtc(load_nvrtc());
  return *api;
}

/// Reads one of a program's outputs through its pair of functions.
template <class GetSize, class Get>
std::string fetch(nvrtcProgram program, GetSize get_size, Get get) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string bytes(size, '\0');
  if (size > 0) get(program, bytes.data());
  return bytes;
}

}  // namespace

std::string nvrtc_version() { return fmt::format("{}.{}", nvrtc().major, nvrtc().minor); }

NvrtcOutput run_nvrtc(const std::string& source, int architecture) {
  const Nvrtc& api = nvrtc();
  int nearest = api.architectures.front();
  for (const int known : api.architectures) {
    if (known <= architecture) nearest = known;
  }
  NvrtcOutput output;
  output.is_ptx = nearest / 10 != architecture / 10;  // a CUBIN runs only on its own major version

  const std::string target = fmt::format("-arch={}_{}", output.is_ptx ? "compute" : "sm", nearest);
  const std::array options{
      target.c_str(),
      "--fmad=false",                // contraction is the lowering's decision
      "--minimal",                   // faster, for leaving out features that kernels do not use
      "--no-cache",                  // or NVRTC loads the driver
      "--modify-stack-limit=false",  // the process is the user's
      "-std=c++20",
      "-lineinfo",  // for profilers; it also keeps the PTX inside the CUBIN
      "--ptxas-options=-v",
  };

  // A relative name would put the working folder into the code.
  nvrtcProgram program = nullptr;
  nvrtcResult result =
      api.nvrtcCreateProgram(&program, source.c_str(), "/kernels.cu", 0, nullptr, nullptr);
  if (result != NVRTC_SUCCESS) fail("NVRTC cannot start: {}", api.nvrtcGetErrorString(result));
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(
      &program, api.nvrtcDestroyProgram);

  result = api.nvrtcCompileProgram(program, options.size(), options.data());
  output.log = fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog).c_str();
  if (result == NVRTC_ERROR_COMPILATION) bug("NVRTC rejects a kernel:\n{}\n{}", output.log, source);
  if (result != NVRTC_SUCCESS) {
    fail("NVRTC failed with {}: {}; {}", api.nvrtcGetErrorString(result), output.log, kAdvice);
  }
  output.ptx = fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX).c_str();
  output.code =
      output.is_ptx ? output.ptx : fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
  return output;
}

}  // namespace jit::codegen::cuda
