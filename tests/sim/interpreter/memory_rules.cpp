// Loads, stores, atomics and address conversion.
#include <algorithm>
#include <cstring>

#include "sim/interpreter/float_mode.h"
#include "sim/interpreter/instruction_set.h"
#include "sim/interpreter/launch_memory.h"

namespace fusejit::sim {
namespace {

using Storable = Integers::With<int8_t, uint8_t, float, double>;
using Words = Types<int32_t, int64_t, uint32_t, uint64_t>;

std::byte* locate(Thread& thread, const Instruction& instruction, size_t operand, size_t bytes,
                  Access access) {
  const uint64_t address = thread.get<uint64_t>(instruction.operands[operand]) + instruction.offset;
  return thread.memory->locate(thread, {instruction.space, address, bytes, access});
}

template <class T, size_t Count>
void load(Thread& thread, const Instruction& instruction) {
  T values[Count];
  std::memcpy(values, locate(thread, instruction, Count, sizeof(values), Access::kRead),
              sizeof(values));
  for (size_t i = 0; i < Count; ++i) thread.set(instruction.operands[i], values[i]);
}

template <class T, size_t Count>
void store(Thread& thread, const Instruction& instruction) {
  T values[Count];
  for (size_t i = 0; i < Count; ++i) values[i] = thread.get<T>(instruction.operands[1 + i]);
  std::memcpy(locate(thread, instruction, 0, sizeof(values), Access::kWrite), values,
              sizeof(values));
}

template <Access Direction>
Form transfer(const Opcode& opcode) {
  return Storable::dispatch(opcode.type(), [&]<class T>() {
    constexpr Handler loads[] = {load<T, 1>, load<T, 2>, load<T, 4>};
    constexpr Handler stores[] = {store<T, 1>, store<T, 2>, store<T, 4>};
    return Form{(Direction == Access::kRead ? loads : stores)[opcode.vector / 2],
                1 + opcode.vector};
  });
}

// "atom old, [address], b" or, without the first operand, "red [address], b".
template <class T, auto Update, bool ReturnsOld>
void run_atomic(Thread& thread, const Instruction& instruction) {
  constexpr size_t address = ReturnsOld ? 1 : 0;
  std::byte* place = locate(thread, instruction, address, sizeof(T), Access::kAtomic);
  T old;
  std::memcpy(&old, place, sizeof(T));
  const auto source = [&](size_t i) { return thread.get<T>(instruction.operands[address + i]); };
  T updated;
  if constexpr (SourcesOf<Update, T>::kCount == 3) {
    updated = Update(old, source(1), source(2));
  } else {
    updated = Update(old, source(1));
  }
  std::memcpy(place, &updated, sizeof(T));
  if constexpr (ReturnsOld) thread.set(instruction.operands[0], old);
}

template <class Allowed, auto Update>
Form atomic(const Opcode& opcode) {
  return Allowed::dispatch(opcode.type(), [&]<class T>() {
    constexpr size_t operands = SourcesOf<Update, T>::kCount;
    if (opcode.name.starts_with("red")) return Form{run_atomic<T, Update, false>, operands};
    return Form{run_atomic<T, Update, true>, operands + 1};
  });
}

constexpr auto kAdd = []<class T>(T old, T b) {
  if constexpr (std::is_integral_v<T>) {
    return T(static_cast<uint64_t>(old) + static_cast<uint64_t>(b));
  } else {
    constexpr FloatMode mode = {.flush = true};
    return as_result(as_source(old, mode) + as_source(b, mode), mode);
  }
};
constexpr auto kMin = []<class T>(T old, T b) { return std::min(old, b); };
constexpr auto kMax = []<class T>(T old, T b) { return std::max(old, b); };
constexpr auto kAnd = []<class T>(T old, T b) { return old & b; };
constexpr auto kOr = []<class T>(T old, T b) { return old | b; };
constexpr auto kXor = []<class T>(T old, T b) { return old ^ b; };
constexpr auto kIncrement = []<class T>(T old, T last) { return old >= last ? 0 : old + 1; };
constexpr auto kExchange = []<class T>(T, T b) { return b; };
constexpr auto kCompareAndSwap = []<class T>(T old, T b, T c) { return old == b ? c : old; };

template <bool ToGeneric>
void convert_address(Thread& thread, const Instruction& instruction) {
  const auto address = thread.get<uint64_t>(instruction.operands[1]);
  const uint64_t window = generic_window(instruction.space);
  thread.set(instruction.operands[0], ToGeneric ? address + window : address - window);
}

// Every access takes effect at once, so there is nothing for a fence to order.
void fence(Thread&, const Instruction&) {}

constexpr Rule kRules[] = {
    {"ld", transfer<Access::kRead>},
    {"ldu", transfer<Access::kRead>},
    {"st", transfer<Access::kWrite>},
    {"cvta", fixed<convert_address<true>, 2>},
    {"cvta.to", fixed<convert_address<false>, 2>},
    {"membar", fixed<fence, 0>},
    {"fence", fixed<fence, 0>},
    {"atom.add", atomic<Words::With<float, double>, kAdd>},
    {"red.add", atomic<Words::With<float, double>, kAdd>},
    {"atom.min", atomic<Words, kMin>},
    {"red.min", atomic<Words, kMin>},
    {"atom.max", atomic<Words, kMax>},
    {"red.max", atomic<Words, kMax>},
    {"atom.and", atomic<Words, kAnd>},
    {"atom.or", atomic<Words, kOr>},
    {"atom.xor", atomic<Words, kXor>},
    {"atom.inc", atomic<Types<uint32_t>, kIncrement>},
    {"atom.exch", atomic<Words, kExchange>},
    {"atom.cas", atomic<Words::With<uint16_t>, kCompareAndSwap>},
};

}  // namespace

std::span<const Rule> memory_rules() { return kRules; }

}  // namespace fusejit::sim
