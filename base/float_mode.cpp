#include "base/float_mode.h"

#include <xmmintrin.h>

namespace jit {
namespace {

constexpr std::uint32_t kDefaultControl = 0x1f80;
constexpr std::uint32_t kStatusFlags = 0x3f;

bool is_default(std::uint32_t mode) { return (mode & ~kStatusFlags) == kDefaultControl; }

}  // namespace

DefaultFloatMode::DefaultFloatMode() : saved_(_mm_getcsr()) {
  if (!is_default(saved_)) _mm_setcsr(kDefaultControl);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (!is_default(saved_)) _mm_setcsr(saved_);
}

}  // namespace jit
