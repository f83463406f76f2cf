#pragma once
// TEMPORARY: switches for tuning on hardware.
#include <cstdlib>
namespace jit::codegen::cuda {
inline int tune(const char* name, int usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : usual;
}
}  // namespace jit::codegen::cuda
