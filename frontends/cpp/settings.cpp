#include "runtime/settings.h"

#include <atomic>

#include <jit/settings.h>

#include "base/errors.h"
#include "codegen/cuda/nvrtc.h"
#include "runtime/backend.h"
#include "runtime/cuda/devices.h"
#include "runtime/os/os.h"

namespace jit {
namespace {

constexpr int kUnchosen = -2;
constexpr int kCpu = -1;
constinit std::atomic<int> chosen_device = kUnchosen;

int code_of(Device device) { return device.is_cpu() ? kCpu : device.index(); }

Device first_usable_device() {
  const runtime::cuda::Survey& survey = runtime::cuda::survey();
  std::string problem = survey.problem;
  for (int index = 0; index < std::ssize(survey.gpus); ++index) {
    try {
      runtime::backend_for(Device::cuda(index));
      codegen::cuda::nvrtc_version();
      return Device::cuda(index);
    } catch (const Error& error) {
      if (problem.empty()) problem = error.what();
    }
  }
  if (survey.has_gpu)
    runtime::warn_once("running on the CPU, because the GPU is unusable: " + problem);
  return Device::cpu();
}

Device choose_device() {
  const std::optional<std::string> name = os::environment("FUSEJIT_DEVICE");
  if (!name) return first_usable_device();
  try {
    const Device device = Device::parse(*name);
    runtime::backend_for(device);
    return device;
  } catch (const Failure& failure) {
    fail("FUSEJIT_DEVICE: {}", failure.what());
  }
}

}  // namespace

Device default_device() {
  if (int unchosen = kUnchosen; chosen_device == kUnchosen) {
    chosen_device.compare_exchange_strong(unchosen, code_of(choose_device()));
  }
  const int code = chosen_device;
  return code == kCpu ? Device::cpu() : Device::cuda(code);
}

Target::Target(Device device) : Target(runtime::backend_for(device)->target()) {}

void configure(const Settings& settings, SourceLine where) {
  // These two can fail, and then nothing has changed.
  located("configure", where, [&] {
    if (settings.device) runtime::backend_for(*settings.device);
    if (settings.threads) runtime::set_thread_count(*settings.threads);
  });
  if (settings.device) chosen_device = code_of(*settings.device);
  if (settings.cache_dir) runtime::set_cache_dir(*settings.cache_dir);
  if (settings.cache_limit) runtime::set_cache_limit(*settings.cache_limit);
  if (settings.pool_limit) {
    runtime::set_pool_limit(*settings.pool_limit);
    runtime::trim_pools(*settings.pool_limit);
  }
  if (settings.log) {
    const auto adapter = [sink = *settings.log](bool is_warning, std::string_view message) {
      sink(is_warning ? LogLevel::warning : LogLevel::info, message);
    };
    runtime::set_log_sink(*settings.log ? adapter : runtime::LogSink());
  }
}

void release_memory() { runtime::trim_pools(0); }

StreamScope::StreamScope(void* stream, Device device, SourceLine where) {
  located("StreamScope", where, [&] {
    if (device.is_cpu()) fail("the CPU has no streams");
    state_ = runtime::cuda::enter_stream(device.index(), stream);
  });
}

StreamScope::~StreamScope() = default;

}  // namespace jit
