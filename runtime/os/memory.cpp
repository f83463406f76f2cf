#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/errors.h"
#include "runtime/os/os.h"

namespace jit::os {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

void* map_memory(std::size_t bytes) {
  bytes = round_up(bytes, sysconf(_SC_PAGESIZE));
  const std::size_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapping =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  if (slack == 0) return mapping;

  // Only aligned stretches get huge pages, and those fault several times faster per byte.
  const auto start = reinterpret_cast<std::uintptr_t>(mapping);
  const std::size_t before = round_up(start, kHugePage) - start;
  char* aligned = static_cast<char*>(mapping) + before;
  if (before > 0) munmap(mapping, before);
  munmap(aligned + bytes, slack - before);
  madvise(aligned, bytes, MADV_HUGEPAGE);
  return aligned;
}

void unmap_memory(void* address, std::size_t bytes) { munmap(address, bytes); }

void make_executable(void* address, std::size_t bytes) {
  if (mprotect(address, bytes, PROT_READ | PROT_EXEC) != 0) {
    fail("the system does not let this process run generated code: {}",
         std::generic_category().message(errno));
  }
  __builtin___clear_cache(static_cast<char*>(address), static_cast<char*>(address) + bytes);
}

}  // namespace jit::os
