#pragma once

#include <cstdint>

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include "runtime/plan/plan.h"

namespace jit {

/// A struct is stored as the number of its members, and then those. So what an earlier release
/// wrote lacks the last ones, and they keep their defaults.
template <class Archive, class... Members>
void serialize_members(Archive& archive, Members&... members) {
  std::uint8_t stored = sizeof...(members);
  archive(stored);
  int position = 0;
  ((position++ < stored ? void(archive(members)) : void()), ...);
}

// The structured binding stops compiling when a member is added and not listed here.
#define JIT_SERIALIZE(Type, ...)                                       \
  template <class Archive>                                             \
  void serialize(Archive& archive, std::type_identity_t<Type>& self) { \
    auto& [__VA_ARGS__] = self;                                        \
    serialize_members(archive, __VA_ARGS__);                           \
  }

}  // namespace jit
