#include "runtime/cpu/image.h"

#include <array>
#include <cmath>
#include <cstring>
#include <map>

#include "base/errors.h"
#include "base/scalar.h"
#include "runtime/os/os.h"

#if defined(_WIN32)
// Touches each page of a large frame in turn, as a growing stack needs.
extern "C" void ___chkstk_ms();
#endif

namespace jit::runtime::cpu {
namespace {

// For processors without F16C.
float half_to_float(std::uint32_t bits) {
  return static_cast<float>(Scalar(float16, bits).as_double());
}
std::uint32_t float_to_half(float value) { return Scalar::of(value).cast(float16).bits(); }

template <class Signature>
void* address(Signature* function) {
  return reinterpret_cast<void*>(function);
}

/// All that generated code can reach outside its image: what kernels call, and what LLVM calls in
/// place of instructions that a processor lacks.
void* find_import(const std::string& name) {
#define JIT_UNARY(name) {#name, address<double(double)>(::name)}, {#name "f", address(::name##f)}
#define JIT_BINARY(name) \
  {#name, address<double(double, double)>(::name)}, { #name "f", address(::name##f) }
  static const auto* const imports = new std::map<std::string_view, void*>{
      JIT_UNARY(acos),
      JIT_UNARY(acosh),
      JIT_UNARY(asin),
      JIT_UNARY(asinh),
      JIT_UNARY(atan),
      JIT_BINARY(atan2),
      JIT_UNARY(atanh),
      JIT_UNARY(ceil),
      JIT_UNARY(cos),
      JIT_UNARY(cosh),
      JIT_UNARY(erf),
      JIT_UNARY(exp),
      JIT_UNARY(expm1),
      JIT_UNARY(floor),
      JIT_BINARY(fmod),
      JIT_BINARY(hypot),
      JIT_UNARY(log),
      JIT_UNARY(log10),
      JIT_UNARY(log1p),
      JIT_UNARY(log2),
      JIT_UNARY(nearbyint),
      JIT_BINARY(pow),
      JIT_UNARY(sin),
      JIT_UNARY(sinh),
      JIT_UNARY(tan),
      JIT_UNARY(tanh),
      JIT_UNARY(trunc),
      {"half_to_float", address(half_to_float)},
      {"float_to_half", address(float_to_half)},
#if defined(_WIN32)
      {"___chkstk_ms", address(___chkstk_ms)},
#endif
  };
#undef JIT_UNARY
#undef JIT_BINARY
  const auto found = imports->find(name);
  if (found == imports->end())
    bug("generated code calls {}, which the runtime does not provide", name);
  if constexpr (os::kIsWindows) {
    // MinGW's own are off by far more than the numeric rules allow.
    constexpr std::array from_system{"acosh", "acoshf", "cos", "cosf", "pow", "sin", "sinf"};
    static const os::Library system = os::Library::open("ucrtbase.dll");
    if (std::ranges::count(from_system, name) > 0) return system.find<void*>(name.c_str());
  }
  return found->second;
}

}  // namespace

Image::Image(const Plan::Module& module) : bytes_(module.code.size()) {
  std::string linked = module.code;
  for (const auto& [name, offset] : module.imports) {
    const void* function = find_import(name);
    std::memcpy(&linked[offset], static_cast<const void*>(&function), sizeof function);
  }
  base_ = static_cast<std::byte*>(os::map_memory(bytes_));
  if (base_ == nullptr) fail("out of memory: cannot map {} bytes of code", bytes_);
  std::memcpy(base_, linked.data(), bytes_);
  try {
    os::make_executable(base_, bytes_);
  } catch (...) {
    os::unmap_memory(base_, bytes_);
    throw;
  }
}

Image::~Image() { os::unmap_memory(base_, bytes_); }

}  // namespace jit::runtime::cpu
