#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

// With mutex.h and threads.h, all that fusejit asks of the system. windows.cpp has the part that
// exported programs need.

namespace jit::os {

#if defined(_WIN32)
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

// memory.cpp

/// Zeroed, page-aligned memory, on huge pages if it is large enough. Null if there is none.
void* map_memory(std::size_t bytes);
void unmap_memory(void* address, std::size_t bytes);
/// Makes mapped memory executable and read-only.
void make_executable(void* address, std::size_t bytes);

// limits.cpp

/// How many threads can run at once, given the affinity mask and the container's quota.
int usable_cpus();
/// RAM and swap, or the container's limit if that is less.
std::size_t usable_memory();

struct ContainerLimits {
  std::optional<int> cpus;
  std::optional<std::size_t> memory;
};
/// The tightest limits of cgroups v1 and v2. `membership` is the text of /proc/self/cgroup.
ContainerLimits read_container_limits(const std::filesystem::path& mount,
                                      std::string_view membership);

// files.cpp

/// Unset and empty are the same.
std::optional<std::string> environment(const char* name);
/// Fails with the path and the system's reason.
std::string read_file(const std::filesystem::path& path);
/// Creates the folder if need be. Fails if another user owns it or could write to it.
void make_private_folder(const std::filesystem::path& path);
/// Where this user's caches go.
std::optional<std::filesystem::path> cache_home();

/// A regular file, to be read in parts. It stays the same file if another is renamed over it.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  ~InputFile();

  std::uint64_t size() const { return size_; }
  void read(std::uint64_t offset, void* out, std::size_t bytes) const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<class File> file_;
  std::uint64_t size_ = 0;
};

// replace.cpp

/// Readers see the old file or the whole new one, whatever happens meanwhile. It follows a link and
/// keeps the mode; a pipe or a device is simply written.
void replace_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

using Write = std::function<void(std::string_view bytes)>;
using Contents = std::function<void(const Write& write)>;
/// The same, and the new file survives a power cut. It also removes the drafts that killed
/// processes have left in that folder.
void replace_file_durably(const std::filesystem::path& path, const Contents& contents);

// library.cpp

/// A shared library, which stays loaded for the life of the process.
class Library {
 public:
  /// Searches as the system's loader does. Fails with the loader's reason.
  static Library open(const std::string& name);
  /// A library of the CUDA toolkit: the file that the environment's `variable` names, or else
  /// `name` on the loader's path, under CUDA_HOME, or where the toolkit was when fusejit was built.
  static Library open_from_toolkit(const std::string& name, const char* variable);

  /// Null if there is no such function.
  template <class Pointer>
  Pointer find(const char* name) const {
    return reinterpret_cast<Pointer>(address_of(name));
  }

 private:
  explicit Library(void* handle) : handle_(handle) {}
  void* address_of(const char* name) const;

  void* handle_;
};

/// Runs `cleanup` at exit, with the process's status. The shared library runs no static destructor,
/// so that the user's own may still use it; what must be given back at exit goes here, and must
/// work if it is used again.
void at_exit(void (*cleanup)(int status));

/// The linker's hash of the library or program that holds this function.
std::string build_id();

}  // namespace jit::os
