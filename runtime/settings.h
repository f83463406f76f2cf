#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

// The process's settings. Each getter gives what was set, else the environment's, else the default.

namespace jit::runtime {

int thread_count();
void set_thread_count(int threads);
inline constexpr int kMaxThreads = 1024;

/// Nothing if the disk cache is off.
std::optional<std::filesystem::path> cache_dir();
void set_cache_dir(const std::string& path);

std::size_t cache_limit();
void set_cache_limit(std::size_t bytes);

/// Nothing if each device is to choose by its memory.
std::optional<std::size_t> pool_limit();
void set_pool_limit(std::size_t bytes);

using LogSink = std::function<void(bool is_warning, std::string_view message)>;
void set_log_sink(LogSink sink);
void log_info(const std::string& message);
void warn(const std::string& message);
/// Warns unless this very message has been given before.
void warn_once(const std::string& message);

}  // namespace jit::runtime
