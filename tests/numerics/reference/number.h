#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include <jit/dtype.h>

// The reference evaluator's arithmetic. Nothing in this folder calls the library.

namespace jit::test {

/// Holds every value of every dtype exactly, so the reference needs no templates.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

/// Holds every value of every integer dtype, with room for a sum.
__extension__ using Wide = __int128;

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

inline constexpr std::array kDTypes{bool_,  int8,   int16,   int32,    int64,   uint8,  uint16,
                                    uint32, uint64, float16, bfloat16, float32, float64};
inline constexpr std::array kFloatDTypes{float16, bfloat16, float32, float64};

enum class Kind { boolean, integer, floating };

Kind kind_of(DType dtype);
inline bool is_float(DType dtype) { return kind_of(dtype) == Kind::floating; }
/// In bits, as stored.
int width_of(DType dtype);
/// The significant bits of a float dtype.
int precision_of(DType dtype);

/// The finite extremes.
Real lowest(DType dtype);
Real highest(DType dtype);

/// The distance between the floats of `dtype` around the finite `x`.
Real ulp(Real x, DType dtype);
/// To the nearest float of `dtype`, ties to even.
Real round_to(Real x, DType dtype);
/// The float of `dtype` that follows `x` in the direction of `target`.
Real next_toward(Real x, Real target, DType dtype);
/// Modulo the width of an integer dtype; for bool, whether `x` is not zero.
Real wrap(Wide x, DType dtype);
Real cast(Real x, DType from, DType to);

/// Between a value of `dtype` and its bits. A NaN keeps only its sign.
std::uint64_t encode(Real x, DType dtype);
Real decode(std::uint64_t bits, DType dtype);

}  // namespace jit::test
