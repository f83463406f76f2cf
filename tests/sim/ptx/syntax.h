// PTX as it is written. Every name is a view into the parsed text.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

namespace fusejit::sim {

// kParam holds a kernel's parameters, kCallParam those of the functions that it calls.
enum class Space : uint8_t {
  kGeneric,
  kGlobal,
  kConst,
  kShared,
  kLocal,
  kParam,
  kCallParam,
  kRegister
};

// The untyped .b8 to .b64 behave as unsigned.
enum class Type : uint8_t {
  kNone,
  kPred,
  kU8,
  kU16,
  kU32,
  kU64,
  kS8,
  kS16,
  kS32,
  kS64,
  kF16,
  kBf16,
  kF32,
  kF64
};

// Both take the name without its dot.
std::optional<Space> space_named(std::string_view name);
std::optional<Type> type_named(std::string_view name);
size_t size_of(Type type);

// Of a grid or a block.
using Extents = std::array<uint32_t, 3>;

inline uint64_t volume(const Extents& extents) {
  return uint64_t{extents[0]} * extents[1] * extents[2];
}

struct Literal {
  uint64_t bits = 0;
  Type type = Type::kS64;  // or kF32, or kF64

  // Floating-point literals take the precision of their use.
  uint64_t bits_as(Type use) const;
};

struct Operand {
  enum class Kind { kName, kLiteral, kAddress, kList };

  Kind kind = Kind::kName;
  std::string_view name;       // also the base of an address
  bool negated = false;        // "!%p1"
  Literal literal;             // also the offset of an address
  std::vector<Operand> items;  // of "{a, b}", "(a, b)" or "a|b"
};

struct Operation {
  int line = 0;
  std::optional<Operand> guard;
  std::string_view opcode;
  std::vector<Operand> operands;
};

struct Variable {
  Space space = Space::kRegister;
  std::string_view name;
  size_t size = 0;  // 0 for "name[]"
  size_t alignment = 1;
  size_t numbered = 0;  // 5 for "%r<5>", which declares %r0 to %r4
  std::vector<std::byte> initial;
};

struct Label {
  std::string_view name;
};

struct Scope {
  std::vector<Variable> variables;
  std::vector<std::variant<Operation, Label, std::unique_ptr<Scope>>> statements;
};

struct Routine {
  std::string_view name;
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::optional<Extents> max_block;       // .maxntid
  std::optional<Extents> required_block;  // .reqntid
  Scope body;
};

struct Program {
  int major_version = 0;
  int target = 0;             // such as 90
  bool exact_target = false;  // "sm_90a" runs on nothing else
  std::vector<Variable> variables;
  std::vector<Routine> routines;
};

}  // namespace fusejit::sim
