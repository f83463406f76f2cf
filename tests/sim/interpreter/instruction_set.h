// The instruction set is a few tables of rules. A rule picks the handler for an opcode's types.
#pragma once

#include <span>
#include <string_view>
#include <utility>

#include "sim/interpreter/opcode.h"
#include "sim/interpreter/thread.h"

namespace fusejit::sim {

struct Form {
  Handler run = nullptr;  // null if the rule does not cover the opcode
  size_t operands = 0;
};

struct Rule {
  std::string_view name;
  Form (*select)(const Opcode&);
};

std::span<const Rule> integer_rules();
std::span<const Rule> bit_rules();
std::span<const Rule> float_rules();
std::span<const Rule> conversion_rules();
std::span<const Rule> memory_rules();
std::span<const Rule> synchronization_rules();

// Branches and calls have no rules: the decoder turns them into these.
void jump(Thread& thread, const Instruction& instruction);
void exit_thread(Thread& thread, const Instruction& instruction);

Form find_form(const Opcode& opcode);

// What follows helps to write rules.

// The 16-bit floats, as bit patterns.
enum class Half : uint16_t {};
enum class Brain : uint16_t {};

template <class T>
inline constexpr Type kTypeOf = Type::kNone;
template <>
inline constexpr Type kTypeOf<bool> = Type::kPred;
template <>
inline constexpr Type kTypeOf<uint8_t> = Type::kU8;
template <>
inline constexpr Type kTypeOf<uint16_t> = Type::kU16;
template <>
inline constexpr Type kTypeOf<uint32_t> = Type::kU32;
template <>
inline constexpr Type kTypeOf<uint64_t> = Type::kU64;
template <>
inline constexpr Type kTypeOf<int8_t> = Type::kS8;
template <>
inline constexpr Type kTypeOf<int16_t> = Type::kS16;
template <>
inline constexpr Type kTypeOf<int32_t> = Type::kS32;
template <>
inline constexpr Type kTypeOf<int64_t> = Type::kS64;
template <>
inline constexpr Type kTypeOf<Half> = Type::kF16;
template <>
inline constexpr Type kTypeOf<Brain> = Type::kBf16;
template <>
inline constexpr Type kTypeOf<float> = Type::kF32;
template <>
inline constexpr Type kTypeOf<double> = Type::kF64;

template <class... Ts>
struct Types {
  template <class... More>
  using With = Types<Ts..., More...>;

  // Calls make<T>() for the T that `type` names.
  template <class Make>
  static Form dispatch(Type type, Make make) {
    Form form;
    ((type == kTypeOf<Ts> ? void(form = make.template operator()<Ts>()) : void()), ...);
    return form;
  }
};

using Signed = Types<int16_t, int32_t, int64_t>;
using Integers = Signed::With<uint16_t, uint32_t, uint64_t>;
using Floats = Types<float, double>;

template <class T>
constexpr uint32_t kBits = 8 * sizeof(T);

// Calls a lambda's operator() with an instruction's sources, read as its parameter types.
template <class Method>
struct Sources;

template <class Lambda, class Result, class... Args>
struct Sources<Result (Lambda::*)(Args...) const> {
  static constexpr size_t kCount = sizeof...(Args);

  template <class Function>
  static Result pass_to(Function function, const Thread& thread, const Instruction& instruction) {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return function(thread.get<Args>(instruction.operands[I + 1])...);
    }(std::index_sequence_for<Args...>());
  }
};

template <auto Compute, class T>
using SourcesOf = Sources<decltype(&decltype(Compute)::template operator()<T>)>;

template <auto Compute, class T>
void run_pure(Thread& thread, const Instruction& instruction) {
  const auto compute = [](auto... sources) { return Compute.template operator()<T>(sources...); };
  thread.set(instruction.operands[0], SourcesOf<Compute, T>::pass_to(compute, thread, instruction));
}

// The rule for "destination = Compute<T>(sources...)", for each T in Allowed.
template <class Allowed, auto Compute>
Form pure(const Opcode& opcode) {
  if (opcode.mode != FloatMode()) return {};
  return Allowed::dispatch(opcode.type(), []<class T>() {
    return Form{run_pure<Compute, T>, 1 + SourcesOf<Compute, T>::kCount};
  });
}

// The rule for an instruction with one handler.
template <Handler Run, size_t Operands>
Form fixed(const Opcode&) {
  return {Run, Operands};
}

}  // namespace fusejit::sim
