// Floating-point arithmetic and comparison. The .approx instructions are computed in a wider type
// and rounded once, so they are at least as accurate as hardware's.
#include "sim/interpreter/float_mode.h"
#include "sim/interpreter/instruction_set.h"

namespace fusejit::sim {
namespace {

using Single = Types<float>;

template <auto Compute, class T>
void run_arithmetic(Thread& thread, const Instruction& instruction) {
  const FloatMode mode = instruction.mode;
  const auto exact = [](auto... sources) { return Compute.template operator()<T>(sources...); };
  const auto modified = [&](auto... sources) {
    return as_result(with_rounding(mode.rounding, exact, as_source(sources, mode)...), mode);
  };
  thread.set(instruction.operands[0],
             SourcesOf<Compute, T>::pass_to(modified, thread, instruction));
}

// Like pure(), for instructions that take the floating-point modifiers.
template <class Allowed, auto Compute>
Form arithmetic(const Opcode& opcode) {
  if (opcode.mode.to_integer) return {};
  if (opcode.mode.flush && opcode.type() == Type::kF64) return {};
  return Allowed::dispatch(opcode.type(), []<class T>() {
    return Form{run_arithmetic<Compute, T>, 1 + SourcesOf<Compute, T>::kCount};
  });
}

// The seeds of the f64 routines read and write only the upper word of a double.
template <auto Compute>
void run_seed(Thread& thread, const Instruction& instruction) {
  constexpr uint64_t upper_word = 0xffffffff00000000;
  const auto source = thread.get<uint64_t>(instruction.operands[1]);
  const double result = flushed(Compute(flushed(std::bit_cast<double>(source & upper_word))));
  const uint64_t rounded = (std::bit_cast<uint64_t>(result) + 0x80000000) & upper_word;
  const bool is_nan = std::isnan(result) || std::isnan(std::bit_cast<double>(source));
  thread.set(instruction.operands[0], is_nan ? uint64_t{0x7fffffff00000000} : rounded);
}

template <auto Compute>
Form approximate_or_seed(const Opcode& opcode) {
  if (opcode.type() == Type::kF64 && opcode.mode.flush) return {run_seed<Compute>, 2};
  return arithmetic<Floats, Compute>(opcode);
}

constexpr auto kReciprocal = []<class T>(T a) { return 1 / a; };
constexpr auto kReciprocalRoot = []<class T>(T a) {
  return T(1 / std::sqrt(static_cast<long double>(a)));
};

// These drop a NaN, and put -0 below +0.
template <class T>
T minimum(T a, T b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class T>
T maximum(T a, T b) {
  return std::isnan(b) || a > b || (a == b && !std::signbit(a)) ? a : b;
}

// It multiplies by the reciprocal, which underflows for the largest divisors.
float divide_approximately(float a, float b) {
  return std::fabs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
}

// Half of the hardware's results are not the nearest float, which is what NVRTC folds a constant
// to. Rounding down lets tests see that difference.
float power_of_two(float a) {
  const double exact = std::exp2(double{a});
  const auto nearest = static_cast<float>(exact);
  return std::isfinite(nearest) && nearest > exact ? std::nextafter(nearest, 0.0F) : nearest;
}

// clang-format off
constexpr Rule kRules[] = {
    {"add", arithmetic<Floats, []<class T>(T a, T b) { return a + b; }>},
    {"sub", arithmetic<Floats, []<class T>(T a, T b) { return a - b; }>},
    {"mul", arithmetic<Floats, []<class T>(T a, T b) { return a * b; }>},
    {"div", arithmetic<Floats, []<class T>(T a, T b) { return a / b; }>},
    {"fma", arithmetic<Floats, []<class T>(T a, T b, T c) { return std::fma(a, b, c); }>},
    {"mad", arithmetic<Floats, []<class T>(T a, T b, T c) { return std::fma(a, b, c); }>},
    {"rcp", arithmetic<Floats, kReciprocal>},
    {"sqrt", arithmetic<Floats, []<class T>(T a) { return std::sqrt(a); }>},
    {"neg", arithmetic<Floats, []<class T>(T a) { return -a; }>},
    {"abs", arithmetic<Floats, []<class T>(T a) { return std::fabs(a); }>},
    {"copysign", pure<Floats, []<class T>(T sign, T a) { return std::copysign(a, sign); }>},
    {"min", arithmetic<Floats, []<class T>(T a, T b) { return minimum(a, b); }>},
    {"max", arithmetic<Floats, []<class T>(T a, T b) { return maximum(a, b); }>},
    {"min.NaN", arithmetic<Single, []<class T>(T a, T b) {
       return std::isunordered(a, b) ? a + b : minimum(a, b); }>},
    {"max.NaN", arithmetic<Single, []<class T>(T a, T b) {
       return std::isunordered(a, b) ? a + b : maximum(a, b); }>},

    {"rcp.approx", approximate_or_seed<kReciprocal>},
    {"rsqrt.approx", approximate_or_seed<kReciprocalRoot>},
    {"div.approx", arithmetic<Single, []<class T>(T a, T b) {
       return divide_approximately(a, b); }>},
    {"div.full", arithmetic<Single, []<class T>(T a, T b) { return a / b; }>},
    {"sqrt.approx", arithmetic<Single, []<class T>(T a) { return std::sqrt(a); }>},
    {"ex2.approx", arithmetic<Single, []<class T>(T a) { return power_of_two(a); }>},
    {"lg2.approx", arithmetic<Single, []<class T>(T a) { return T(std::log2(double{a})); }>},
    {"sin.approx", arithmetic<Single, []<class T>(T a) { return T(std::sin(double{a})); }>},
    {"cos.approx", arithmetic<Single, []<class T>(T a) { return T(std::cos(double{a})); }>},
    {"tanh.approx", arithmetic<Single, []<class T>(T a) { return T(std::tanh(double{a})); }>},

    {"setp.eq", arithmetic<Floats, []<class T>(T a, T b) { return a == b; }>},
    {"setp.ne", arithmetic<Floats, []<class T>(T a, T b) { return std::islessgreater(a, b); }>},
    {"setp.lt", arithmetic<Floats, []<class T>(T a, T b) { return a < b; }>},
    {"setp.le", arithmetic<Floats, []<class T>(T a, T b) { return a <= b; }>},
    {"setp.gt", arithmetic<Floats, []<class T>(T a, T b) { return a > b; }>},
    {"setp.ge", arithmetic<Floats, []<class T>(T a, T b) { return a >= b; }>},
    {"setp.equ", arithmetic<Floats, []<class T>(T a, T b) { return !std::islessgreater(a, b); }>},
    {"setp.neu", arithmetic<Floats, []<class T>(T a, T b) { return a != b; }>},
    {"setp.ltu", arithmetic<Floats, []<class T>(T a, T b) { return !std::isgreaterequal(a, b); }>},
    {"setp.leu", arithmetic<Floats, []<class T>(T a, T b) { return !std::isgreater(a, b); }>},
    {"setp.gtu", arithmetic<Floats, []<class T>(T a, T b) { return !std::islessequal(a, b); }>},
    {"setp.geu", arithmetic<Floats, []<class T>(T a, T b) { return !std::isless(a, b); }>},
    {"setp.num", arithmetic<Floats, []<class T>(T a, T b) { return !std::isunordered(a, b); }>},
    {"setp.nan", arithmetic<Floats, []<class T>(T a, T b) { return std::isunordered(a, b); }>},

    {"testp.finite", pure<Floats, []<class T>(T a) { return std::isfinite(a); }>},
    {"testp.infinite", pure<Floats, []<class T>(T a) { return std::isinf(a); }>},
    {"testp.number", pure<Floats, []<class T>(T a) { return !std::isnan(a); }>},
    {"testp.notanumber", pure<Floats, []<class T>(T a) { return std::isnan(a); }>},
};
// clang-format on

}  // namespace

std::span<const Rule> float_rules() { return kRules; }

}  // namespace fusejit::sim
