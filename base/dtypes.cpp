#include "base/dtypes.h"

#include <array>
#include <ostream>

namespace jit {
namespace {

struct Info {
  std::string_view name;
  std::size_t bytes;
};

constexpr std::array<Info, 13> kInfo{{
    {"bool", 1},
    {"i8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"u8", 1},
    {"u16", 2},
    {"u32", 4},
    {"u64", 8},
    {"f16", 2},
    {"bf16", 2},
    {"f32", 4},
    {"f64", 8},
}};

}  // namespace

std::size_t itemsize(DType dtype) { return kInfo.at(static_cast<int>(dtype)).bytes; }

std::string to_string(DType dtype) { return std::string(kInfo.at(static_cast<int>(dtype)).name); }

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << to_string(dtype); }

DType integer_dtype(int bits, bool is_signed) {
  const int doublings = std::countr_zero(static_cast<unsigned>(bits / 8));
  return static_cast<DType>(static_cast<int>(is_signed ? int8 : uint8) + doublings);
}

std::optional<DType> parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < kInfo.size(); ++i) {
    if (kInfo[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace jit
