// The floating-point modifiers: directed rounding, .ftz and .sat.
#pragma once

#include <bit>
#include <cfenv>
#include <cmath>
#include <type_traits>

#include "sim/interpreter/kernel.h"

namespace fusejit::sim {

// The calling thread may flush denormals or round in another direction.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

// Volatile pins the arithmetic between the changes of mode, which the compiler would not.
template <class T>
T pinned(T value) {
  const volatile T copy = value;
  return copy;
}

template <class Function, class... Args>
auto with_rounding(Rounding rounding, Function function, Args... args) {
  constexpr int host_modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (rounding == Rounding::kNearest) return function(args...);
  std::fesetround(host_modes[static_cast<int>(rounding)]);
  const auto result = pinned(function(pinned(args)...));
  std::fesetround(FE_TONEAREST);
  return result;
}

template <class T>
T flushed(T value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(T(0), value) : value;
}

// Applies .ftz, which concerns f32 alone.
template <class T>
T as_source(T value, FloatMode mode) {
  if constexpr (std::is_same_v<T, float>) {
    if (mode.flush) return flushed(value);
  }
  return value;
}

// Applies .ftz and .sat. Arithmetic in f32 also forgets a NaN's sign and payload.
template <class T>
T as_result(T value, FloatMode mode) {
  if constexpr (std::is_floating_point_v<T>) {
    if (mode.saturate) value = value > 0 ? std::fmin(value, T(1)) : T(0);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (std::isnan(value)) return std::bit_cast<float>(0x7fffffff);
  }
  return as_source(value, mode);
}

}  // namespace fusejit::sim
