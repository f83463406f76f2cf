#pragma once

#include <array>
#include <string>
#include <string_view>

#include "sim/interpreter/kernel.h"

namespace fusejit::sim {

// An opcode taken apart. Suffixes that many instructions share become fields, and all others stay
// in the name, so "mul.wide.s32" is "mul.wide" and an unknown suffix makes an unknown name.
struct Opcode {
  explicit Opcode(std::string_view text);

  Type type() const { return types[0]; }
  Type source_type() const { return types[1] == Type::kNone ? types[0] : types[1]; }

  std::string name;
  std::array<Type, 2> types = {Type::kNone, Type::kNone};
  FloatMode mode;
  Space space = Space::kGeneric;
  size_t vector = 1;

  // The lengths of the lists among the first two operands, as in "mov.b64 {%lo, %hi}, %x".
  size_t destinations = 1;
  size_t sources = 1;

 private:
  bool absorb(std::string_view suffix);
};

}  // namespace fusejit::sim
