#include "sim/ptx/syntax.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace fusejit::sim {
namespace {

constexpr std::pair<std::string_view, Space> kSpaces[] = {
    {"global", Space::kGlobal}, {"const", Space::kConst}, {"shared", Space::kShared},
    {"local", Space::kLocal},   {"param", Space::kParam}, {"reg", Space::kRegister},
};

struct NamedType {
  std::string_view name;
  Type type;
  size_t size;
};

constexpr NamedType kTypes[] = {
    {"b8", Type::kU8, 1},   {"b16", Type::kU16, 2},   {"b32", Type::kU32, 4},
    {"b64", Type::kU64, 8}, {"u8", Type::kU8, 1},     {"u16", Type::kU16, 2},
    {"u32", Type::kU32, 4}, {"u64", Type::kU64, 8},   {"s8", Type::kS8, 1},
    {"s16", Type::kS16, 2}, {"s32", Type::kS32, 4},   {"s64", Type::kS64, 8},
    {"f16", Type::kF16, 2}, {"bf16", Type::kBf16, 2}, {"f32", Type::kF32, 4},
    {"f64", Type::kF64, 8}, {"pred", Type::kPred, 1},
};

}  // namespace

std::optional<Space> space_named(std::string_view name) {
  for (const auto& [known, space] : kSpaces) {
    if (known == name) return space;
  }
  return std::nullopt;
}

std::optional<Type> type_named(std::string_view name) {
  const NamedType* found = std::ranges::find(kTypes, name, &NamedType::name);
  return found == std::end(kTypes) ? std::nullopt : std::optional(found->type);
}

size_t size_of(Type type) {
  const NamedType* found = std::ranges::find(kTypes, type, &NamedType::type);
  return found == std::end(kTypes) ? 0 : found->size;
}

uint64_t Literal::bits_as(Type use) const {
  if (type == Type::kF64 && use == Type::kF32) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
  }
  if (type == Type::kF32 && use == Type::kF64) {
    return std::bit_cast<uint64_t>(double{std::bit_cast<float>(static_cast<uint32_t>(bits))});
  }
  return bits;
}

}  // namespace fusejit::sim
