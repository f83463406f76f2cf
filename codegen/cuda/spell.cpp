#include "codegen/cuda/spell.h"

#include <array>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "base/errors.h"
#include "base/scalar.h"

namespace jit::codegen::cuda {
namespace {

constexpr std::string_view kTypes = R"(typedef signed char i8;    typedef unsigned char u8;
typedef short i16;         typedef unsigned short u16;
typedef int i32;           typedef unsigned int u32;
typedef long long i64;     typedef unsigned long long u64;
typedef float f32;         typedef double f64;
typedef u16 f16;           typedef u16 bf16;
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T at[N]; };
)";

// Each is included if its name occurs in the code.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kHelpers{{
    {"f16_to_f32",
     R"(f32 f16_to_f32(f16 x) { f32 y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x)); return y; })"},
    {"f32_to_f16",
     R"(f16 f32_to_f16(f32 x) { f16 y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)); return y; })"},
    {"f32_to_bf16",
     R"(bf16 f32_to_bf16(f32 x) { bf16 y; asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(y) : "f"(x)); return y; })"},
    {"opaque_f32", R"(f32 opaque_f32(f32 x) { asm("" : "+f"(x)); return x; })"},
    {"opaque_f64", R"(f64 opaque_f64(f64 x) { asm("" : "+d"(x)); return x; })"},
    {"opaque_u32", R"(u32 opaque_u32(u32 x) { asm("" : "+r"(x)); return x; })"},
    {"unless_nan",
     R"(auto unless_nan(auto a, auto b, auto result) { return a != a || b != b ? a + b : result; })"},
    // The library's hypot overflows early: for DBL_MAX and anything small, among others.
    {"full_range_hypot", R"(f64 full_range_hypot(f64 a, f64 b) {
  const f64 result = hypot(a, b);
  if (!isinf(result) || isinf(a) || isinf(b)) return result;
  const f64 x = fmax(fabs(a), fabs(b)) * 0x1p-600, y = fmin(fabs(a), fabs(b)) * 0x1p-600;
  return sqrt(fma(x, x, y * y)) * 0x1p600;
})"},
}};

/// {0}, {1} and {2} are the operands, {3} is "f" for f32, {4} an unsigned type of at least the
/// operands' width, in which overflow wraps, and {5} their own type. Integers use the first form if
/// there is no second.
struct Forms {
  std::string_view for_float;
  std::string_view for_integer = for_float;
};

const std::map<Prim, Forms> kForms{
    {Prim::add, {"{0} + {1}", "({4}){0} + ({4}){1}"}},
    {Prim::subtract, {"{0} - {1}", "({4}){0} - ({4}){1}"}},
    {Prim::multiply, {"{0} * {1}", "({4}){0} * ({4}){1}"}},
    {Prim::divide, {"{0} / {1}"}},
    {Prim::fma, {"fma{3}({0}, {1}, {2})"}},
    {Prim::negate, {"-{0}"}},
    {Prim::abs, {"fabs{3}({0})"}},
    {Prim::sqrt, {"sqrt{3}({0})"}},
    {Prim::floor, {"floor{3}({0})"}},
    {Prim::ceil, {"ceil{3}({0})"}},
    {Prim::trunc, {"trunc{3}({0})"}},
    {Prim::round, {"rint{3}({0})"}},
    {Prim::copysign, {"copysign{3}({0}, {1})"}},
    // Opaque, since the instructions put -0 below +0 and NVRTC's folding of constants does not.
    {Prim::maximum,
     {"unless_nan({0}, {1}, fmax{3}(opaque_{5}({0}), opaque_{5}({1})))", "{0} < {1} ? {1} : {0}"}},
    {Prim::minimum,
     {"unless_nan({0}, {1}, fmin{3}(opaque_{5}({0}), opaque_{5}({1})))", "{0} < {1} ? {0} : {1}"}},
    {Prim::bit_and, {"{0} & {1}"}},
    {Prim::bit_or, {"{0} | {1}"}},
    {Prim::bit_xor, {"{0} ^ {1}"}},
    {Prim::shift_left, {"({4}){0} << {1}"}},
    {Prim::shift_right, {"{0} >> {1}"}},
    {Prim::equal, {"{0} == {1}"}},
    {Prim::not_equal, {"{0} != {1}"}},
    {Prim::less, {"{0} < {1}"}},
    {Prim::less_equal, {"{0} <= {1}"}},
    {Prim::select, {"{0} ? {1} : {2}"}},
};

std::string to_bits(DType dtype, const std::string& value) {
  if (dtype == float32) return fmt::format("__float_as_uint({})", value);
  return dtype == float64 ? fmt::format("__double_as_longlong({})", value) : value;
}

}  // namespace

std::string type_name(DType dtype) { return to_string(dtype); }
std::string memory_type_name(DType dtype) { return type_name(dtype == bool_ ? uint8 : dtype); }

std::string from_bits(DType dtype, const std::string& bits) {
  if (dtype == float32) return fmt::format("__uint_as_float({})", bits);
  if (dtype == float64) return fmt::format("__longlong_as_double({})", bits);
  return fmt::format("({}){}", type_name(dtype), bits);
}

std::string spell(const Instruction& instruction, DType source,
                  std::span<const std::string> operands) {
  const auto [prim, dtype, operand_ids, immediate] = instruction;
  switch (prim) {
    case Prim::constant:
      return fmt::format("{} /* {} */", from_bits(dtype, fmt::format("{:#x}", immediate)),
                         Scalar(dtype, immediate));
    case Prim::bitcast: return from_bits(dtype, to_bits(source, operands[0]));
    case Prim::convert:
      if (is_half(source) || is_half(dtype))
        return fmt::format("{}_to_{}({})", source, dtype, operands[0]);
      return fmt::format("({}){}", type_name(dtype), operands[0]);
    case Prim::call: {
      // Folding a constant through the maths library could give other bits than running it does.
      std::vector<std::string> hidden;
      for (const std::string& operand : operands)
        hidden.push_back(fmt::format("opaque_{}({})", dtype, operand));
      const std::string name = library_name(instruction);
      return fmt::format("{}({})", name == "hypot" ? "full_range_hypot" : name,
                         fmt::join(hidden, ", "));
    }
    default: break;
  }
  const auto found = kForms.find(prim);
  if (found == kForms.end()) bug("CUDA has no spelling of primitive {}", static_cast<int>(prim));
  const auto operand = [&](std::size_t i) { return i < operands.size() ? operands[i] : ""; };
  std::string text = fmt::format(
      fmt::runtime(is_float(source) ? found->second.for_float : found->second.for_integer),
      operand(0), operand(1), operand(2), source == float32 ? "f" : "",
      bit_width(source) == 64 ? "u64" : "u32", source);
  // NVRTC 13.0 negates a byte inside its pack and then forgets to extend it, unless it is hidden.
  const bool is_byte_arithmetic =
      is_integer(dtype) && bit_width(dtype) == 8 && prim <= Prim::multiply;
  return is_byte_arithmetic ? fmt::format("opaque_u32({})", text) : text;
}

std::string prelude_for(const std::string& code) {
  std::string prelude(kTypes);
  for (const auto& [name, definition] : kHelpers) {
    if (code.find(name) != std::string::npos)
      prelude += fmt::format("__device__ inline {}\n", definition);
  }
  return prelude;
}

}  // namespace jit::codegen::cuda
