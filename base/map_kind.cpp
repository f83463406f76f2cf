#include "base/map_kind.h"

#include <array>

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

}  // namespace jit
