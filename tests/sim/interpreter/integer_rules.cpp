// Integer arithmetic and comparison. Everything wraps.
#include <algorithm>

#include "sim/interpreter/instruction_set.h"

namespace fusejit::sim {
namespace {

using Narrow = Types<int16_t, int32_t, uint16_t, uint32_t>;
using Words = Types<int32_t, int64_t, uint32_t, uint64_t>;
using Unsigned = Types<uint16_t, uint32_t, uint64_t>;

// The type of twice the width, for T in Narrow.
template <class T>
using Wide =
    std::conditional_t<std::is_signed_v<T>, std::conditional_t<sizeof(T) == 2, int32_t, int64_t>,
                       std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>>;

template <class T>
constexpr uint64_t wrap(T value) {
  return static_cast<uint64_t>(value);
}

template <class T>
T low_product(T a, T b) {
  return T(wrap(a) * wrap(b));
}

template <class T>
T high_product(T a, T b) {
  using Product = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
  return T(Product(a) * Product(b) >> kBits<T>);
}

// PTX leaves division by zero unspecified. All ones is not a value that passes for right.
template <class T>
T quotient(T a, T b) {
  if (b == 0) return T(-1);
  return std::is_signed_v<T> && b == T(-1) ? T(-wrap(a)) : T(a / b);
}

template <class T>
T remainder(T a, T b) {
  if (b == 0) return T(-1);
  return std::is_signed_v<T> && b == T(-1) ? T(0) : T(a % b);
}

// Multi-word arithmetic: the instructions that read or write the carry flag.
enum class Chain { kAdd, kSubtract, kAddLowProduct, kAddHighProduct };
enum Carry { kIn = 1, kOut = 2, kBoth = kIn | kOut };

constexpr bool multiplies(Chain chain) {
  return chain == Chain::kAddLowProduct || chain == Chain::kAddHighProduct;
}

template <class T, Chain Step, Carry Flag>
void run_chain(Thread& thread, const Instruction& instruction) {
  using Word = std::make_unsigned_t<T>;
  T first = thread.get<T>(instruction.operands[1]);
  T second = thread.get<T>(instruction.operands[2]);
  if constexpr (multiplies(Step)) {
    first =
        Step == Chain::kAddLowProduct ? low_product(first, second) : high_product(first, second);
    second = thread.get<T>(instruction.operands[3]);
  }
  const auto term =
      static_cast<unsigned __int128>(Word(second)) + ((Flag & kIn) != 0 && thread.carry);
  const unsigned __int128 result =
      Step == Chain::kSubtract ? Word(first) - term : Word(first) + term;
  if constexpr ((Flag & kOut) != 0) thread.carry = (result >> kBits<T>) != 0;
  thread.set(instruction.operands[0], T(result));
}

template <Chain Step, Carry Flag>
Form chain(const Opcode& opcode) {
  return Words::dispatch(opcode.type(), []<class T>() {
    return Form{run_chain<T, Step, Flag>, multiplies(Step) ? 4 : 3};
  });
}

// Multiplies the `Count` parts of a with bytes of b, from byte `First` on, and adds all to c.
template <class A, class B, int Count, int First>
void run_dot(Thread& thread, const Instruction& instruction) {
  const auto part = [](auto word, int index, int bits) {
    return decltype(word)(wrap(word) << (32 - bits * (index + 1))) >> (32 - bits);
  };
  auto sum = thread.get<uint32_t>(instruction.operands[3]);
  for (int i = 0; i < Count; ++i) {
    sum += wrap(part(thread.get<A>(instruction.operands[1]), i, 32 / Count)) *
           wrap(part(thread.get<B>(instruction.operands[2]), First + i, 8));
  }
  thread.set(instruction.operands[0], sum);
}

template <int Count, int First>
Form dot(const Opcode& opcode) {
  using Packed = Types<int32_t, uint32_t>;
  return Packed::dispatch(opcode.type(), [&]<class A>() {
    return Packed::dispatch(opcode.source_type(),
                            []<class B>() { return Form{run_dot<A, B, Count, First>, 4}; });
  });
}

// clang-format off
constexpr Rule kRules[] = {
    {"add", pure<Integers, []<class T>(T a, T b) { return T(wrap(a) + wrap(b)); }>},
    {"sub", pure<Integers, []<class T>(T a, T b) { return T(wrap(a) - wrap(b)); }>},
    {"neg", pure<Signed, []<class T>(T a) { return T(-wrap(a)); }>},
    {"abs", pure<Signed, []<class T>(T a) { return a < 0 ? T(-wrap(a)) : a; }>},
    {"min", pure<Integers, []<class T>(T a, T b) { return std::min(a, b); }>},
    {"max", pure<Integers, []<class T>(T a, T b) { return std::max(a, b); }>},
    {"min.relu", pure<Signed, []<class T>(T a, T b) { return std::max(std::min(a, b), T(0)); }>},
    {"max.relu", pure<Signed, []<class T>(T a, T b) { return std::max(std::max(a, b), T(0)); }>},
    {"div", pure<Integers, []<class T>(T a, T b) { return quotient(a, b); }>},
    {"rem", pure<Integers, []<class T>(T a, T b) { return remainder(a, b); }>},

    {"mul.lo", pure<Integers, []<class T>(T a, T b) { return low_product(a, b); }>},
    {"mul.hi", pure<Integers, []<class T>(T a, T b) { return high_product(a, b); }>},
    {"mul.wide", pure<Narrow, []<class T>(T a, T b) { return low_product<Wide<T>>(a, b); }>},
    {"mad.lo", pure<Integers, []<class T>(T a, T b, T c) {
       return T(wrap(low_product(a, b)) + wrap(c)); }>},
    {"mad.hi", pure<Integers, []<class T>(T a, T b, T c) {
       return T(wrap(high_product(a, b)) + wrap(c)); }>},
    {"mad.wide", pure<Narrow, []<class T>(T a, T b, Wide<T> c) {
       return Wide<T>(wrap(low_product<Wide<T>>(a, b)) + wrap(c)); }>},
    {"dp2a.lo", dot<2, 0>},
    {"dp2a.hi", dot<2, 2>},
    {"dp4a", dot<4, 0>},

    {"setp.eq", pure<Integers, []<class T>(T a, T b) { return a == b; }>},
    {"setp.ne", pure<Integers, []<class T>(T a, T b) { return a != b; }>},
    {"setp.lt", pure<Integers, []<class T>(T a, T b) { return a < b; }>},
    {"setp.le", pure<Integers, []<class T>(T a, T b) { return a <= b; }>},
    {"setp.gt", pure<Integers, []<class T>(T a, T b) { return a > b; }>},
    {"setp.ge", pure<Integers, []<class T>(T a, T b) { return a >= b; }>},
    {"setp.lo", pure<Unsigned, []<class T>(T a, T b) { return a < b; }>},
    {"setp.ls", pure<Unsigned, []<class T>(T a, T b) { return a <= b; }>},
    {"setp.hi", pure<Unsigned, []<class T>(T a, T b) { return a > b; }>},
    {"setp.hs", pure<Unsigned, []<class T>(T a, T b) { return a >= b; }>},

    {"add.cc", chain<Chain::kAdd, kOut>},
    {"addc", chain<Chain::kAdd, kIn>},
    {"addc.cc", chain<Chain::kAdd, kBoth>},
    {"sub.cc", chain<Chain::kSubtract, kOut>},
    {"subc", chain<Chain::kSubtract, kIn>},
    {"subc.cc", chain<Chain::kSubtract, kBoth>},
    {"mad.lo.cc", chain<Chain::kAddLowProduct, kOut>},
    {"madc.lo", chain<Chain::kAddLowProduct, kIn>},
    {"madc.lo.cc", chain<Chain::kAddLowProduct, kBoth>},
    {"mad.hi.cc", chain<Chain::kAddHighProduct, kOut>},
    {"madc.hi", chain<Chain::kAddHighProduct, kIn>},
    {"madc.hi.cc", chain<Chain::kAddHighProduct, kBoth>},
};
// clang-format on

}  // namespace

std::span<const Rule> integer_rules() { return kRules; }

}  // namespace fusejit::sim
