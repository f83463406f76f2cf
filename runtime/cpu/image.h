#pragma once

#include <cstddef>

#include "runtime/plan/plan.h"

namespace jit::runtime::cpu {

struct LoadedKernel {
  CpuKernel function = nullptr;
  std::int64_t granule = 1;
};

/// A module in executable memory. Loading is a copy and the filling of its table of imports.
class Image {
 public:
  explicit Image(const Plan::Module& module);
  ~Image();
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;

  template <class Function>
  Function function_at(std::uint64_t offset) const {
    return reinterpret_cast<Function>(base_ + offset);
  }

 private:
  std::byte* base_;
  std::size_t bytes_;
};

}  // namespace jit::runtime::cpu
