#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>

#include <jit/export.h>

namespace jit {

enum class DType : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
};
using enum DType;

/// Bytes per element.
JIT_API std::size_t itemsize(DType dtype);

/// The short name that dumps and errors use: "bool", "i8", "u64", "bf16", "f32".
JIT_API std::string to_string(DType dtype);
JIT_API std::ostream& operator<<(std::ostream& out, DType dtype);

/// A C++ type that has a dtype.
template <class T>
concept Element = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <Element T>
inline constexpr DType dtype_of = [] {
  if constexpr (std::is_same_v<T, bool>) {
    return bool_;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else {
    const DType narrowest = std::is_signed_v<T> ? int8 : uint8;
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
}();

}  // namespace jit
