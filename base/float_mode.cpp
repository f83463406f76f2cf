#include "base/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace jit {
namespace {

#if defined(__aarch64__)

constexpr std::uint64_t kDefaultMode = 0;
constexpr std::uint64_t kStatusFlags = 0;

std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void write_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }

#elif defined(_WIN32)

// MinGW's maths functions use the x87, whose control word is the upper half.
constexpr std::uint64_t kDefaultMode = 0x37f'0000'1f80;
constexpr std::uint64_t kStatusFlags = 0x3f;

std::uint64_t read_mode() {
  std::uint16_t x87 = 0;
  asm volatile("fnstcw %0" : "=m"(x87));
  return std::uint64_t{x87} << 32 | _mm_getcsr();
}

void write_mode(std::uint64_t mode) {
  const auto x87 = static_cast<std::uint16_t>(mode >> 32);
  asm volatile("fldcw %0" : : "m"(x87));
  _mm_setcsr(static_cast<std::uint32_t>(mode));
}

#else

constexpr std::uint64_t kDefaultMode = 0x1f80;
constexpr std::uint64_t kStatusFlags = 0x3f;

std::uint64_t read_mode() { return _mm_getcsr(); }
void write_mode(std::uint64_t mode) { _mm_setcsr(static_cast<std::uint32_t>(mode)); }

#endif

bool is_default(std::uint64_t mode) { return (mode & ~kStatusFlags) == kDefaultMode; }

}  // namespace

DefaultFloatMode::DefaultFloatMode() : saved_(read_mode()) {
  if (!is_default(saved_)) write_mode(kDefaultMode);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (!is_default(saved_)) write_mode(saved_);
}

}  // namespace jit
