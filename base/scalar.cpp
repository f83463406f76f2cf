#include "base/scalar.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace jit {
namespace {

static_assert(std::endian::native == std::endian::little);

struct HalfFormat {
  explicit HalfFormat(DType dtype)
      : fraction_bits(dtype == float16 ? 10 : 7), min_exponent(dtype == float16 ? -14 : -126) {}

  std::uint64_t one() const { return std::uint64_t{1} << fraction_bits; }
  std::uint64_t infinity() const { return 0x8000 - one(); }

  int fraction_bits;
  int min_exponent;
};

double decode_half(HalfFormat format, std::uint64_t bits) {
  const std::uint64_t magnitude = bits & 0x7fff;
  const double sign = bits == magnitude ? 1 : -1;
  if (magnitude >= format.infinity()) {
    return std::copysign(magnitude == format.infinity() ? INFINITY : NAN, sign);
  }
  const int binade = std::max(static_cast<int>(magnitude >> format.fraction_bits) - 1, 0);
  const auto steps = static_cast<double>(magnitude - binade * format.one());
  return sign * std::ldexp(steps, format.min_exponent + binade - format.fraction_bits);
}

std::uint64_t encode_half(HalfFormat format, double value) {
  const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | format.infinity() | format.one() / 2;
  if (std::isinf(value)) return sign | format.infinity();
  const int exponent = std::max(std::ilogb(value), format.min_exponent);
  const double steps = std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
  // Rounding up may carry into the exponent, and from there to infinity, which is right.
  const std::uint64_t magnitude =
      (exponent - format.min_exponent) * format.one() + static_cast<std::uint64_t>(steps);
  return sign | std::min(magnitude, format.infinity());
}

/// An integer as a double that rounds to any narrower float as the integer itself would.
double with_sticky_bit(Scalar integer) {
  const bool negative = is_signed_integer(integer.dtype()) && integer.as_int64() < 0;
  auto magnitude = static_cast<std::uint64_t>(integer.as_int64());
  if (negative) magnitude = 0 - magnitude;
  if (magnitude >> 53 != 0 && (magnitude & 0x7ff) != 0) magnitude = (magnitude | 0x800) & ~0x7ffULL;
  return negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
}

Scalar saturate(double value, DType integer) {
  if (std::isnan(value)) return {integer, 0};
  if (value <= Scalar::lowest(integer).as_double()) return Scalar::lowest(integer);
  if (value >= Scalar::highest(integer).as_double()) return Scalar::highest(integer);
  return {integer, value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                             : static_cast<std::uint64_t>(value)};
}

}  // namespace

Scalar::Scalar(DType dtype, std::uint64_t bits)
    : dtype_(dtype), bits_(bits & (~std::uint64_t{0} >> (64 - bit_width(dtype)))) {
  if (dtype == bool_) bits_ = bits_ != 0 ? 1 : 0;
}

Scalar Scalar::load(DType dtype, const void* address) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, itemsize(dtype));
  return {dtype, bits};
}

void Scalar::store(void* address) const { std::memcpy(address, &bits_, itemsize(dtype_)); }

Scalar Scalar::lowest(DType integer) {
  return {integer, is_signed_integer(integer) ? std::uint64_t{1} << (bit_width(integer) - 1) : 0};
}

Scalar Scalar::highest(DType integer) { return {integer, ~lowest(integer).bits_}; }

std::int64_t Scalar::as_int64() const {
  const int spare = is_signed_integer(dtype_) ? 64 - bit_width(dtype_) : 0;
  return static_cast<std::int64_t>(bits_ << spare) >> spare;
}

double Scalar::as_double() const {
  if (dtype_ == float64) return std::bit_cast<double>(bits_);
  if (dtype_ == float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits_));
  if (is_half(dtype_)) return decode_half(HalfFormat(dtype_), bits_);
  return dtype_ == uint64 ? static_cast<double>(bits_) : static_cast<double>(as_int64());
}

Scalar Scalar::cast(DType to) const {
  if (to == dtype_) return *this;
  if (to == bool_) return of(as_double() != 0);
  if (to == float64) return of(as_double());
  if (is_integer(to)) return is_float(dtype_) ? saturate(as_double(), to) : Scalar(to, as_int64());
  const double value = is_float(dtype_) ? as_double() : with_sticky_bit(*this);
  return to == float32 ? of(static_cast<float>(value))
                       : Scalar(to, encode_half(HalfFormat(to), value));
}

bool Scalar::is(double number) const {
  return as_double() == number &&
         (!is_float(dtype_) || std::signbit(as_double()) == std::signbit(number));
}

std::string to_string(Scalar value) {
  if (value.dtype() == bool_) return value.bits() != 0 ? "true" : "false";
  if (value.dtype() == uint64) return std::to_string(value.bits());
  if (is_integer(value.dtype())) return std::to_string(value.as_int64());

  const double exact = value.as_double();
  if (std::isnan(exact)) return "nan";
  for (int digits = 1; digits < 10 && value.dtype() != float64; ++digits) {
    const std::string text = fmt::format("{:.{}g}", exact, digits);
    double rounded = 0;
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    if (Scalar::of(rounded).cast(value.dtype()) == value) return fmt::format("{}", rounded);
  }
  return fmt::format("{}", exact);
}

}  // namespace jit
