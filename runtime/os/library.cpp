#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <span>
#include <vector>

#include "base/errors.h"
#include "runtime/os/os.h"

namespace jit::os {
namespace {

std::string find_build_id(const char* notes, std::size_t size) {
  const auto padded = [](std::size_t bytes) { return (bytes + 3) / 4 * 4; };
  for (const char* end = notes + size; notes < end;) {
    const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes);
    const char* content = notes + sizeof *note + padded(note->n_namesz);
    if (note->n_type == NT_GNU_BUILD_ID) return {content, note->n_descsz};
    notes = content + padded(note->n_descsz);
  }
  return "";
}

int visit_loaded_object(dl_phdr_info* object, std::size_t /*size*/, void* result) {
  const auto here = reinterpret_cast<std::uintptr_t>(&build_id) - object->dlpi_addr;
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  bool holds_here = false;
  for (const auto& segment : segments) {
    holds_here |= segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
  }
  if (!holds_here) return 0;
  for (const auto& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const auto* notes = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
    *static_cast<std::string*>(result) += find_build_id(notes, segment.p_memsz);
  }
  return 1;
}

}  // namespace

Library Library::open(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) fail("{}", dlerror());
  return Library(handle);
}

Library Library::open_from_toolkit(const std::string& name, const char* variable) {
  if (const auto path = environment(variable)) return open(*path);
  const std::string home = environment("CUDA_HOME").value_or("/usr/local/cuda");
  for (const std::string& path :
       {name, fmt::format("{}/lib64/{}", home, name), fmt::format("{}/lib/{}", home, name),
        FUSEJIT_CUDA_LIBRARY_DIR "/" + name}) {
    if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return Library(handle);
  }
  return open(name);  // fails again, now with the reason
}

void* Library::address_of(const char* name) const { return dlsym(handle_, name); }

void at_exit(void (*cleanup)(int status)) {
  on_exit([](int status, void* function) { reinterpret_cast<void (*)(int)>(function)(status); },
          reinterpret_cast<void*>(cleanup));
}

std::string build_id() {
  std::string id;
  dl_iterate_phdr(visit_loaded_object, &id);
  if (id.empty()) bug("linked without --build-id, which the cache's keys need");
  return id;
}

}  // namespace jit::os
