#pragma once

#include <cstdint>

namespace jit {

/// While it lives, this thread rounds to nearest, keeps denormals and traps nothing, whatever the
/// program has set. Kernels and constant folding run under it, or a result would depend on the
/// thread, and the cache would keep it.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::uint64_t saved_;
};

}  // namespace jit
