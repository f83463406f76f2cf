// What an exported program asks of Windows.

#include <windows.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <system_error>

#include "base/errors.h"
#include "runtime/os/os.h"
#include "runtime/os/threads.h"
#include "runtime/os/wait.h"

namespace jit::os {
namespace {

namespace fs = std::filesystem;

fs::path from_utf8(const std::string& text) { return std::u8string(text.begin(), text.end()); }

std::string last_error() {
  const DWORD code = GetLastError();
  wchar_t text[512] = {};
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0, text,
                 std::size(text), nullptr);
  std::string message = fs::path(text).string();
  message.erase(message.find_last_not_of(".\r\n ") + 1);
  return message.empty() ? fmt::format("error {}", code) : message;
}

/// Never from the working folder, where anyone may have left a DLL of that name.
HMODULE load_dll(const fs::path& path) {
  const DWORD beside = path.is_absolute() ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0;
  return LoadLibraryExW(fs::path(path).make_preferred().c_str(), nullptr,
                        LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | beside);
}

}  // namespace

void* map_memory(std::size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_memory(void* address, std::size_t /*bytes*/) { VirtualFree(address, 0, MEM_RELEASE); }

void make_executable(void* address, std::size_t bytes) {
  DWORD before = 0;
  if (VirtualProtect(address, bytes, PAGE_EXECUTE_READ, &before) == 0)
    fail("the system does not let this process run generated code: {}", last_error());
  FlushInstructionCache(GetCurrentProcess(), address, bytes);
}

int usable_cpus() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  return std::max<int>(own != 0 ? std::popcount(own) : std::thread::hardware_concurrency(), 1);
}

std::size_t usable_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return std::max(status.ullTotalPhys, status.ullTotalPageFile);
}

std::optional<std::string> environment(const char* name) {
  std::wstring value(32767, 0);
  value.resize(GetEnvironmentVariableW(fs::path(name).c_str(), value.data(), value.size()));
  return value.empty() ? std::nullopt : std::optional(fs::path(value).string());
}

std::optional<fs::path> cache_home() { return std::nullopt; }  // nothing is compiled here

class File {
 public:
  explicit File(const fs::path& path)
      : handle(CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                           OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr)) {}
  ~File() {
    if (handle != INVALID_HANDLE_VALUE) CloseHandle(handle);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  const HANDLE handle;
};

InputFile::InputFile(fs::path path) : path_(std::move(path)) {
  if (std::error_code ignored; fs::is_directory(path_, ignored))
    fail("cannot read {}: it is a folder", path_.string());
  file_ = std::make_unique<File>(path_);
  LARGE_INTEGER size{};
  if (file_->handle == INVALID_HANDLE_VALUE || GetFileSizeEx(file_->handle, &size) == 0) {
    const std::string cause = last_error();
    fail("cannot read {}: {}", path_.string(), cause);
  }
  size_ = size.QuadPart;
}

InputFile::~InputFile() = default;

void InputFile::read(std::uint64_t offset, void* out, std::size_t bytes) const {
  for (std::size_t filled = 0; filled < bytes;) {
    OVERLAPPED at{};
    at.Offset = static_cast<DWORD>(offset + filled);
    at.OffsetHigh = static_cast<DWORD>((offset + filled) >> 32);
    const auto wanted = static_cast<DWORD>(std::min<std::size_t>(bytes - filled, 1 << 30));
    DWORD count = 0;
    if (ReadFile(file_->handle, static_cast<char*>(out) + filled, wanted, &count, &at) == 0) {
      const std::string cause = last_error();
      fail("cannot read {}: {}", path_.string(), cause);
    }
    if (count == 0) fail("cannot read {}: it has become shorter", path_.string());
    filled += count;
  }
}

Library Library::open(const std::string& name) {
  const HMODULE module = load_dll(from_utf8(name));
  if (module == nullptr) fail("{}: {}", name, last_error());
  return Library(module);
}

Library Library::open_from_toolkit(const std::string& name, const char* variable) {
  if (const auto path = environment(variable)) return open(fs::absolute(from_utf8(*path)).string());
  if (const HMODULE module = load_dll(name)) return Library(module);
  if (const auto home = environment("CUDA_PATH")) {
    for (const char* folder : {"bin/x64", "bin"}) {
      if (const HMODULE module = load_dll(from_utf8(*home) / folder / name)) return Library(module);
    }
  }
  return open(name);  // fails again, now with the reason
}

void* Library::address_of(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

// By the time that a DLL hears of the exit, the other threads have been killed and the driver may
// be gone. The system takes everything back.
void at_exit(void (* /*cleanup*/)(int status)) {}

void sleep_on_word(const void* word, const void* seen) {
  WaitOnAddress(const_cast<void*>(word), const_cast<void*>(seen), 4, INFINITE);
}

void wake_one(const void* word) { WakeByAddressSingle(const_cast<void*>(word)); }

std::thread start_thread(std::function<void()> body) {
  // Workers never end, so FreeLibrary must not take their code away.
  HMODULE self = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&start_thread), &self);
  return std::thread(std::move(body));
}

}  // namespace jit::os
