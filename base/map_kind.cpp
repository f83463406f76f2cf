#include "base/map_kind.h"

#include <array>
#include <cmath>

namespace jit {
namespace {

using enum MapInfo::Operands;
using enum MapInfo::Traits;

#define JIT_ROW(name, ...) MapInfo{#name, __VA_ARGS__},
constexpr std::array kTable{JIT_MAP_KINDS(JIT_ROW)};
#undef JIT_ROW

}  // namespace

const MapInfo& info(MapKind kind) { return kTable[static_cast<int>(kind)]; }

bool is_map_kind(std::int64_t number) { return number >= 0 && number < std::ssize(kTable); }

std::optional<MapKind> parse_map_kind(std::string_view name) {
  for (std::size_t i = 0; i < kTable.size(); ++i) {
    if (kTable[i].name == name) return static_cast<MapKind>(i);
  }
  return std::nullopt;
}

Scalar identity_of(MapKind kind, DType dtype) {
  if (kind == MapKind::add || (kind == MapKind::maximum && dtype == bool_)) return {dtype, 0};
  if (kind == MapKind::multiply) return Scalar::of(1).cast(dtype);
  return Scalar::of(kind == MapKind::maximum ? -INFINITY : INFINITY).cast(dtype);  // it saturates
}

}  // namespace jit
