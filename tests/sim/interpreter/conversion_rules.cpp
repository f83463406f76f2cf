// The cvt instruction, between any two integer or floating-point types.
#include <algorithm>
#include <limits>

#include "sim/interpreter/float_mode.h"
#include "sim/interpreter/instruction_set.h"

namespace fusejit::sim {
namespace {

using Convertible = Integers::With<int8_t, uint8_t, Half, Brain, float, double>;

template <class T>
constexpr bool kIsShortFloat = std::is_enum_v<T>;

template <class T>
T round_to_integer(T value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kNearest: return std::rint(value);
    case Rounding::kZero: return std::trunc(value);
    case Rounding::kDown: return std::floor(value);
    case Rounding::kUp: return std::ceil(value);
  }
  __builtin_unreachable();
}

// Encodes and decodes Half or Brain.
template <class T>
struct ShortFloat {
  static constexpr int kFractionBits = std::is_same_v<T, Half> ? 10 : 7;
  static constexpr int kMinExponent = std::is_same_v<T, Half> ? -14 : -126;
  static constexpr int kOne = 1 << kFractionBits;  // the implicit bit
  static constexpr int kSign = 0x8000;
  static constexpr int kInfinity = kSign - kOne;
  static constexpr int kNan = kSign - 1;

  static float decode(T value) {
    const int magnitude = static_cast<int>(value) & ~kSign;
    if (magnitude > kInfinity) return NAN;
    const int binade = std::max(magnitude / kOne - 1, 0);
    const auto significand = static_cast<float>(magnitude - binade * kOne);
    const float result = magnitude == kInfinity
                             ? INFINITY
                             : std::ldexp(significand, binade + kMinExponent - kFractionBits);
    return (static_cast<int>(value) & kSign) != 0 ? -result : result;
  }

  // A long double holds every source exactly, so this rounds once.
  static T encode(long double value, Rounding rounding) {
    const int sign = std::signbit(value) ? kSign : 0;
    if (std::isnan(value)) return T(kNan);
    if (std::isinf(value)) return T(sign | kInfinity);
    const int exponent = std::max(std::ilogb(value), kMinExponent);
    const auto significand =
        static_cast<int>(round_to_integer(std::ldexp(value, kFractionBits - exponent), rounding));
    const int magnitude = (exponent - kMinExponent) * kOne + std::abs(significand);
    const bool may_overflow =
        rounding == Rounding::kNearest || rounding == (sign != 0 ? Rounding::kDown : Rounding::kUp);
    return T(sign | std::min(magnitude, may_overflow ? kInfinity : kInfinity - 1));
  }
};

// Always saturates. A NaN becomes 0, unless either type has 64 bits: then only the top bit is set.
template <class To, class From>
To float_to_integer(From value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value)) {
    return sizeof(To) == 8 || sizeof(From) == 8 ? To(uint64_t{1} << (kBits<To> - 1)) : To(0);
  }
  if (value <= From(Limits::min())) return Limits::min();
  return value >= From(Limits::max()) ? Limits::max() : To(value);
}

template <class To, class From>
To convert(From value, FloatMode mode) {
  if constexpr (kIsShortFloat<From>) {
    return convert<To>(ShortFloat<From>::decode(value), mode);
  } else if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    return mode.saturate ? To(std::clamp<__int128>(value, Limits::min(), Limits::max()))
                         : To(value);
  } else {
    if constexpr (std::is_floating_point_v<From>) {
      value = as_source(value, mode);
      if (mode.to_integer) value = round_to_integer(value, mode.rounding);
    }
    if constexpr (std::is_integral_v<To>) {
      return float_to_integer<To>(value);
    } else if constexpr (kIsShortFloat<To>) {
      return ShortFloat<To>::encode(as_result<long double>(value, mode), mode.rounding);
    } else {
      // Through long double, since the host's own u64 conversions assume rounding to nearest.
      const auto narrow = [](long double exact) { return static_cast<To>(exact); };
      const bool nearest = mode.rounding == Rounding::kNearest;
      return as_result(nearest
                           ? static_cast<To>(value)
                           : with_rounding(mode.rounding, narrow, static_cast<long double>(value)),
                       mode);
    }
  }
}

template <class To, class From>
void run_conversion(Thread& thread, const Instruction& instruction) {
  thread.set(instruction.operands[0],
             convert<To>(thread.get<From>(instruction.operands[1]), instruction.mode));
}

Form conversion(const Opcode& opcode) {
  return Convertible::dispatch(opcode.types[0], [&]<class To>() {
    return Convertible::dispatch(opcode.types[1],
                                 []<class From>() { return Form{run_conversion<To, From>, 2}; });
  });
}

constexpr Rule kRules[] = {{"cvt", conversion}};

}  // namespace

std::span<const Rule> conversion_rules() { return kRules; }

}  // namespace fusejit::sim
