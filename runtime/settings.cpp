#include "runtime/settings.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <set>
#include <thread>

#include "base/errors.h"
#include "runtime/os/mutex.h"
#include "runtime/os/os.h"
#include "runtime/ranks/launcher.h"

namespace jit::runtime {
namespace {

constexpr std::size_t kUnset = ~std::size_t{0};

// Calls read these, so they take no lock.
constinit std::atomic<int> threads = 0;
constinit std::atomic<std::size_t> cache_bytes = std::size_t{1} << 30;
constinit std::atomic<std::size_t> pool_bytes = kUnset;

struct Guarded {
  os::Mutex mutex;
  std::optional<std::string> cache_dir;
  LogSink sink;
  std::set<std::string> warned;
};

Guarded& guarded() {
  static auto* state = new Guarded;  // never destroyed: static destructors may still log
  return *state;
}

int default_thread_count() {
  const std::optional<std::string> text = os::environment("FUSEJIT_THREADS");
  if (!text) {
    const int share = static_cast<int>(std::thread::hardware_concurrency()) / ranks::local_count();
    const int cpus = os::usable_cpus();
    return std::clamp(ranks::local_count() > 1 ? std::min(cpus, share) : cpus, 1, kMaxThreads);
  }
  int count = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, count).ptr != end || count < 1 || count > kMaxThreads) {
    fail("FUSEJIT_THREADS must be a whole number from 1 to {}, got '{}'", kMaxThreads, *text);
  }
  return count;
}

void log(bool is_warning, const std::string& message) {
  std::unique_lock lock(guarded().mutex);
  const LogSink sink = guarded().sink;
  lock.unlock();
  if (sink) {
    sink(is_warning, message);
  } else if (is_warning) {
    std::fprintf(stderr, "fusejit: warning: %s\n", message.c_str());
  }
}

}  // namespace

int thread_count() {
  if (threads == 0) {
    const std::lock_guard lock(guarded().mutex);
    int unset = 0;
    threads.compare_exchange_strong(unset, default_thread_count());
  }
  return threads;
}

void set_thread_count(int count) {
  if (count < 1 || count > kMaxThreads)
    fail("threads must be from 1 to {}, got {}", kMaxThreads, count);
  threads = count;
}

std::optional<std::filesystem::path> cache_dir() {
  const std::lock_guard lock(guarded().mutex);
  if (const auto& set = guarded().cache_dir) return set->empty() ? std::nullopt : set;
  if (const auto path = os::environment("FUSEJIT_CACHE_DIR")) return *path;
  if (const auto home = os::cache_home()) return *home / "fusejit";
  return std::nullopt;
}

void set_cache_dir(const std::string& path) {
  const std::lock_guard lock(guarded().mutex);
  guarded().cache_dir = path.empty() ? "" : std::filesystem::absolute(path).string();
}

std::size_t cache_limit() { return cache_bytes; }
void set_cache_limit(std::size_t bytes) { cache_bytes = bytes; }

std::optional<std::size_t> pool_limit() {
  const std::size_t bytes = pool_bytes;
  return bytes == kUnset ? std::nullopt : std::optional(bytes);
}

void set_pool_limit(std::size_t bytes) { pool_bytes = std::min(bytes, kUnset - 1); }

void set_log_sink(LogSink sink) {
  const std::lock_guard lock(guarded().mutex);
  guarded().sink = std::move(sink);
}

void log_info(const std::string& message) { log(false, message); }
void warn(const std::string& message) { log(true, message); }

void warn_once(const std::string& message) {
  std::unique_lock lock(guarded().mutex);
  const bool is_new = guarded().warned.insert(message).second;
  lock.unlock();
  if (is_new) warn(message);
}

}  // namespace jit::runtime
