#pragma once

#include <cstdint>
#include <string>

#include "base/dtypes.h"

namespace jit {

/// One element. It is its dtype and its bits: 0.0 and -0.0 differ, and a NaN equals itself.
class Scalar {
 public:
  Scalar() = default;
  /// Drops the bits beyond the dtype's width.
  Scalar(DType dtype, std::uint64_t bits);

  static Scalar load(DType dtype, const void* address);
  template <Element T>
  static Scalar of(T value) {
    return load(dtype_of<T>, &value);
  }
  static Scalar lowest(DType integer);
  static Scalar highest(DType integer);

  DType dtype() const { return dtype_; }
  std::uint64_t bits() const { return bits_; }
  void store(void* address) const;

  /// Exact for every float.
  double as_double() const;
  /// For integers and bools; u64 wraps.
  std::int64_t as_int64() const;

  /// Converts exactly as a kernel does.
  Scalar cast(DType to) const;

  /// Whether this is `number`, with the same sign if both are zero. In an integer dtype, -0.0 is 0.
  bool is(double number) const;

  auto operator<=>(const Scalar&) const = default;

 private:
  DType dtype_ = float32;
  std::uint64_t bits_ = 0;
};

/// The shortest text that reads back as the same value.
std::string to_string(Scalar value);

}  // namespace jit

JIT_FORMAT_WITH_TO_STRING(jit::Scalar);
