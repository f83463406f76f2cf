#include "frontends/cpp/tools.h"

#include "base/errors.h"
#include "codegen/cuda/nvrtc.h"
#include "frontends/cpp/function.h"
#include "frontends/cpp/profiler/watching.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/traced_file.h"
#include "runtime/cuda/devices.h"
#include "runtime/disk_cache.h"
#include "runtime/ranks/mpi.h"
#include "runtime/settings.h"

namespace jit::tools {
namespace {

CacheState describe_cache(runtime::disk_cache::Usage usage) {
  return {runtime::cache_dir().value_or("").string(), usage.entries, usage.bytes,
          runtime::cache_limit()};
}

Finding probe(std::string subject, const std::function<std::string()>& describe) {
  try {
    return {subject, true, describe()};
  } catch (const Error& error) {
    return {std::move(subject), false, error.what()};
  }
}

}  // namespace

Program compile_mlir(const std::string& path, const Target& target, const Options& options) {
  const detail::Compiling compiling(options.name);
  const runtime::Clock::time_point start = runtime::Clock::now();
  detail::Recording recording = detail::read_traced(path);
  const double read_ms = runtime::milliseconds(runtime::Clock::now() - start);
  return detail::make_program(std::move(recording), options, target, {}, read_ms);
}

bool is_symbolic(const Dim& size) { return detail::Access::symbolic(size) != nullptr; }

bool is_number(const Tensor& tensor) {
  const auto* traced = detail::Access::get<detail::Traced>(tensor);
  return traced != nullptr ? traced->is_weak : detail::as_number(tensor) != nullptr;
}

bool has_memory(const Tensor& tensor) {
  const auto* array = detail::Access::get<runtime::Array>(tensor);
  return array != nullptr && !array->is_number();
}

DType result_type(const std::vector<Tensor>& operands, SourceLine where) {
  return located("result_type", where, [&] { return detail::common_dtype(operands); });
}

void load_compiler(const Target& target) {
  if (target.is_cuda()) codegen::cuda::nvrtc_version();
}

void check_indices(const Tensor& tensor) {
  const runtime::Array& array = detail::array_of(tensor);
  if (!array.is_number()) array.storage->backend().check_indices(array);
}

CacheState cache_state() { return describe_cache(runtime::disk_cache::usage()); }
CacheState clear_cache() { return describe_cache(runtime::disk_cache::clear()); }

std::vector<Finding> diagnose() {
  std::vector<Finding> findings;
  findings.push_back(probe("cpu", [] {
    const auto cpu = runtime::backend_for(Device::cpu());
    return fmt::format("{}, {} threads, compiling for {}", cpu->name(), runtime::thread_count(),
                       cpu->target().name());
  }));

  const auto& [has_gpu, problem, version, gpus] = runtime::cuda::survey();
  findings.push_back(
      {"driver", problem.empty(),
       problem.empty() ? fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10) : problem});
  for (int index = 0; const runtime::cuda::Gpu& gpu : gpus) {
    findings.push_back(probe(to_string(Device::cuda(index)), [&] {
      return fmt::format("{}, {}, {} MiB", gpu.name, Target(Device::cuda(index)).name(),
                         gpu.memory >> 20);
    }));
    ++index;
  }
  findings.push_back(probe("NVRTC", codegen::cuda::nvrtc_version));
  findings.push_back(probe("cuBLASLt", runtime::cuda::cublaslt_version));
  findings.push_back(probe("NCCL", runtime::cuda::nccl_version));
  findings.push_back(probe("MPI", [] {
    runtime::ranks::mpi();
    return "Open MPI, for jobs of several ranks";
  }));

  findings.push_back(probe("cache", [] {
    const CacheState cache = cache_state();
    if (cache.folder.empty()) fail("it is off; set FUSEJIT_CACHE_DIR or HOME");
    return fmt::format("{}, {} entries", cache.folder, cache.entries);
  }));
  findings.push_back(probe("default", [] { return to_string(default_device()); }));
  return findings;
}

}  // namespace jit::tools
