#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <jit/device.h>
#include <jit/error.h>

namespace jit {

enum class LogLevel { info, warning };

/// What is left out stays as it is. A setting outranks its environment variable.
struct Settings {
  std::optional<Device> device{};
  std::optional<int> threads{};
  /// An empty string turns the disk cache off.
  std::optional<std::string> cache_dir{};
  /// Bytes on disk.
  std::optional<std::size_t> cache_limit{};
  /// Bytes of free memory that each device keeps for reuse.
  std::optional<std::size_t> pool_limit{};
  /// Gets each compilation and each warning. A null function restores warnings on stderr.
  std::optional<std::function<void(LogLevel, std::string_view)>> log{};
};

JIT_API void configure(const Settings& settings, SourceLine where = SourceLine());

/// Where new tensors go: as configured, else the first usable GPU, else the CPU.
JIT_API Device default_device();

/// Returns the pools' free memory to the system.
JIT_API void release_memory();

/// While it lives, this thread's work on the stream's device goes to `stream`, a CUstream or
/// cudaStream_t of the device's primary context. The caller may be capturing the stream.
class JIT_API StreamScope {
 public:
  explicit StreamScope(void* stream, Device device = Device::cuda(),
                       SourceLine where = SourceLine());
  ~StreamScope();
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;

 private:
  std::shared_ptr<void> state_;
};

}  // namespace jit
