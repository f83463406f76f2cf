// Moves, logic, shifts and bit fields.
#include <algorithm>

#include "sim/interpreter/instruction_set.h"

namespace fusejit::sim {
namespace {

using Logical = Types<bool, uint16_t, uint32_t, uint64_t>;
using Movable = Integers::With<bool, Half, float, double>;
using Word = Types<uint32_t>;
using Words = Word::With<uint64_t>;
using Fields = Words::With<int32_t, int64_t>;

constexpr uint64_t low_bits(uint32_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

// Unlike in C++, a count may exceed the width.
template <class T>
T shift_left(T value, uint32_t count) {
  return count >= kBits<T> ? T(0) : T(static_cast<uint64_t>(value) << count);
}

template <class T>
T shift_right(T value, uint32_t count) {
  if (count >= kBits<T> && !std::is_signed_v<T>) return 0;
  return T(value >> std::min(count, kBits<T> - 1));
}

uint32_t funnel_left(uint32_t low, uint32_t high, uint32_t count) {
  return (uint64_t{high} << 32 | low) << count >> 32;
}

uint32_t funnel_right(uint32_t low, uint32_t high, uint32_t count) {
  return (uint64_t{high} << 32 | low) >> count;
}

template <class T>
T extract_field(T value, uint8_t position, uint8_t length) {
  const auto field = static_cast<uint64_t>(shift_right(value, position));
  const bool negative =
      std::is_signed_v<T> && length > 0 && (field >> std::min(length - 1, 63) & 1) != 0;
  return T(negative ? field | ~low_bits(length) : field & low_bits(length));
}

template <class T>
T insert_field(T field, T value, uint8_t position, uint8_t length) {
  const T mask = shift_left(T(low_bits(length)), position);
  return (value & ~mask) | (shift_left(field, position) & mask);
}

// Each nibble of `selectors` picks one of the eight bytes, or that byte's sign.
uint32_t permute(uint32_t low, uint32_t high, uint32_t selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    uint32_t byte = bytes >> 8 * (selectors & 7) & 0xff;
    if ((selectors & 8) != 0) byte = byte >= 0x80 ? 0xff : 0;
    result |= byte << 8 * i;
  }
  return result;
}

uint32_t look_up(uint32_t a, uint32_t b, uint32_t c, uint32_t truth_table) {
  uint32_t result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((truth_table >> row & 1) == 0) continue;
    result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  }
  return result;
}

template <class T>
T reverse_bits(T value) {
  return T(__builtin_bitreverse64(value) >> (64 - kBits<T>));
}

// "mov.b64 %x, {%low, %high}"
template <class T, size_t Parts>
void pack(Thread& thread, const Instruction& instruction) {
  constexpr uint32_t part_bits = kBits<T> / Parts;
  uint64_t whole = 0;
  for (size_t i = 0; i < Parts; ++i) {
    whole |= (thread.get<uint64_t>(instruction.operands[1 + i]) & low_bits(part_bits))
             << i * part_bits;
  }
  thread.set(instruction.operands[0], whole);
}

// "mov.b64 {%low, %high}, %x"
template <class T, size_t Parts>
void unpack(Thread& thread, const Instruction& instruction) {
  constexpr uint32_t part_bits = kBits<T> / Parts;
  const auto whole = thread.get<uint64_t>(instruction.operands[Parts]);
  for (size_t i = 0; i < Parts; ++i) {
    thread.set(instruction.operands[i], whole >> i * part_bits & low_bits(part_bits));
  }
}

Form move(const Opcode& opcode) {
  const size_t parts = std::max(opcode.destinations, opcode.sources);
  if (parts == 1) return pure<Movable, []<class T>(T a) { return a; }>(opcode);
  return Words::With<uint16_t>::dispatch(opcode.type(), [&]<class T>() -> Form {
    if (parts == 2) return {opcode.sources == 2 ? pack<T, 2> : unpack<T, 2>, 3};
    return {opcode.sources == 4 ? pack<T, 4> : unpack<T, 4>, 5};
  });
}

// clang-format off
constexpr Rule kRules[] = {
    {"mov", move},
    {"selp", pure<Movable, []<class T>(T a, T b, bool first) { return first ? a : b; }>},

    {"and", pure<Logical, []<class T>(T a, T b) { return T(a & b); }>},
    {"or", pure<Logical, []<class T>(T a, T b) { return T(a | b); }>},
    {"xor", pure<Logical, []<class T>(T a, T b) { return T(a ^ b); }>},
    {"not", pure<Logical, []<class T>(T a) { return T(a ^ T(-1)); }>},
    {"lop3", pure<Word, []<class T>(T a, T b, T c, T table) { return look_up(a, b, c, table); }>},

    {"shl", pure<Integers, []<class T>(T a, uint32_t n) { return shift_left(a, n); }>},
    {"shr", pure<Integers, []<class T>(T a, uint32_t n) { return shift_right(a, n); }>},
    {"shf.l.wrap", pure<Word, []<class T>(T a, T b, T n) { return funnel_left(a, b, n % 32); }>},
    {"shf.r.wrap", pure<Word, []<class T>(T a, T b, T n) { return funnel_right(a, b, n % 32); }>},
    {"shf.l.clamp", pure<Word, []<class T>(T a, T b, T n) {
       return funnel_left(a, b, std::min(n, 32U)); }>},
    {"shf.r.clamp", pure<Word, []<class T>(T a, T b, T n) {
       return funnel_right(a, b, std::min(n, 32U)); }>},

    {"bfe", pure<Fields, []<class T>(T a, uint8_t at, uint8_t length) {
       return extract_field(a, at, length); }>},
    {"bfi", pure<Words, []<class T>(T field, T a, uint8_t at, uint8_t length) {
       return insert_field(field, a, at, length); }>},
    {"prmt", pure<Word, []<class T>(T a, T b, T selectors) { return permute(a, b, selectors); }>},
    {"brev", pure<Words, []<class T>(T a) { return reverse_bits(a); }>},
    {"popc", pure<Words, []<class T>(T a) { return std::popcount(a); }>},
    {"clz", pure<Words, []<class T>(T a) { return std::countl_zero(a); }>},
    {"bfind", pure<Words, []<class T>(T a) { return uint32_t(std::bit_width(a) - 1); }>},
    {"bfind.shiftamt", pure<Words, []<class T>(T a) { return a == 0 ? -1 : std::countl_zero(a); }>},
};
// clang-format on

}  // namespace

std::span<const Rule> bit_rules() { return kRules; }

}  // namespace fusejit::sim
