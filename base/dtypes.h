#pragma once

#include <optional>
#include <string_view>

#include <fmt/core.h>
#include <jit/dtype.h>

namespace jit {

/// In promotion order.
enum class Kind : std::uint8_t { boolean, integer, floating };

constexpr bool is_float(DType dtype) { return dtype >= float16; }
constexpr bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }
constexpr bool is_signed_integer(DType dtype) { return dtype >= int8 && dtype <= int64; }
constexpr bool is_integer(DType dtype) { return dtype >= int8 && dtype <= uint64; }
constexpr Kind kind_of(DType dtype) {
  return is_float(dtype) ? Kind::floating : is_integer(dtype) ? Kind::integer : Kind::boolean;
}

inline int bit_width(DType dtype) { return 8 * static_cast<int>(itemsize(dtype)); }

DType integer_dtype(int bits, bool is_signed);

/// The inverse of `to_string`.
std::optional<DType> parse_dtype(std::string_view name);

}  // namespace jit

/// Lets fmt print a type that has a `to_string`.
#define JIT_FORMAT_WITH_TO_STRING(Type)                                                         \
  template <>                                                                                   \
  struct fmt::formatter<Type> {                                                                 \
    static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); } \
    static auto format(const Type& value, fmt::format_context& context) {                       \
      auto out = context.out();                                                                 \
      for (const char c : jit::to_string(value)) *out++ = c;                                    \
      return out;                                                                               \
    }                                                                                           \
  }

JIT_FORMAT_WITH_TO_STRING(jit::DType);
