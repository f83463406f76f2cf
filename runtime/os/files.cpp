#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>

#include "base/errors.h"
#include "runtime/os/os.h"

namespace jit::os {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(const char* verb, const fs::path& path) {
  fail("cannot {} {}: {}", verb, path.string(), std::generic_category().message(errno));
}

class File {
 public:
  File(const fs::path& path, int flags)
      : descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  ~File() { close(); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  int descriptor() const { return descriptor_; }
  bool close() { return descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) == 0; }

  bool write_all(std::initializer_list<std::string_view> parts) const {
    for (std::string_view bytes : parts) {
      while (descriptor_ >= 0 && !bytes.empty()) {
        const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return false;
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
      }
    }
    return descriptor_ >= 0;
  }

 private:
  int descriptor_;
};

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::string read_file(const fs::path& path) {
  const File file(path, O_RDONLY);
  struct stat status{};
  if (file.descriptor() < 0 || fstat(file.descriptor(), &status) != 0)
    fail_with_errno("read", path);
  if (static_cast<std::size_t>(status.st_size) > (std::size_t{1} << 30) &&
      static_cast<std::size_t>(status.st_size) > usable_memory()) {
    fail("cannot read {}: it is larger than this machine's memory", path.string());
  }

  // A pipe has no size, so read until the end.
  std::string bytes(status.st_size + 1, '\0');
  for (std::size_t filled = 0;;) {
    if (filled == bytes.size()) bytes.resize(2 * filled + 4096);
    const ssize_t count = read(file.descriptor(), &bytes[filled], bytes.size() - filled);
    if (count < 0 && errno != EINTR) fail_with_errno("read", path);
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
    filled += std::max<ssize_t>(count, 0);
  }
}

void replace_file(const fs::path& wanted, std::initializer_list<std::string_view> parts) {
  struct stat old{};
  const bool exists = stat(wanted.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    if (!File(wanted, O_WRONLY).write_all(parts)) fail_with_errno("write", wanted);
    return;
  }
  std::error_code has_gone;
  const fs::path linked = exists ? fs::canonical(wanted, has_gone) : fs::path();
  const fs::path& path = linked.empty() ? wanted : linked;

  // Containers that share a folder may also share process ids, hence the clock.
  static std::atomic<unsigned> serial = 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const fs::path draft = fmt::format("{}.{}-{}-{:x}.tmp", path.string(), getpid(), serial++, now);

  File file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (file.descriptor() < 0) fail_with_errno("write", path);
  if (exists) fchmod(file.descriptor(), old.st_mode);
  const bool ok = file.write_all(parts);
  if (ok && file.close() && rename(draft.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  fail_with_errno("write", path);
}

void make_private_folder(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    std::error_code reported_by_mkdir;
    fs::create_directories(path.parent_path(), reported_by_mkdir);
    if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) fail_with_errno("create", path);
    if (stat(path.c_str(), &status) != 0) fail_with_errno("read", path);
  }
  if (!S_ISDIR(status.st_mode)) fail("{} is not a folder", path.string());
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    fail("another user owns {} or can write to it", path.string());
  }
}

std::optional<fs::path> cache_home() {
  if (const auto home = environment("XDG_CACHE_HOME")) return *home;
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache";
  return std::nullopt;
}

}  // namespace jit::os
