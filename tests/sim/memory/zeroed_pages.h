#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

#include "sim/fault.h"

namespace fusejit::sim {

struct Unmap {
  void operator()(std::byte* pages) const { munmap(pages, size); }
  size_t size;
};

// Host memory that costs nothing until it is touched. Under a sanitizer calloc is not like that.
using ZeroedPages = std::unique_ptr<std::byte, Unmap>;

inline ZeroedPages map_zeroed_pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw Error{CUDA_ERROR_OUT_OF_MEMORY};
  return {static_cast<std::byte*>(pages), Unmap{size}};
}

}  // namespace fusejit::sim
