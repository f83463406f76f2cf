// The bits that instructions give where PTX leaves them open.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "gpu_kit/probes/probes.h"

namespace kit {
namespace {

using Words = std::vector<std::uint64_t>;
using Exact = long double;

constexpr std::uint64_t kUpperWord = 0xffffffff00000000;

/// Applies `instruction` to each row of the columns `sources`. All values are raw bits.
Words execute(Gpu& gpu, const std::string& instruction, int result_bits, int source_bits,
              const std::vector<Words>& sources) {
  const auto type = [](int bits) { return bits == 64 ? "u64" : bits == 32 ? "u32" : "u16"; };
  const auto constraint = [](int bits) { return bits == 64 ? 'l' : bits == 32 ? 'r' : 'h'; };
  constexpr const char* source = R"(
    typedef unsigned short u16;
    KERNEL(u64* out, const u64* a, const u64* b, u64 count) {{
      const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= count) return;
      {2} result;
      asm("{0} %0, {1};" : "={3}"(result) : "{5}"(({4})a[i]), "{5}"(({4})b[i]));
      out[i] = result;
    }})";
  const CUfunction kernel = gpu.kernel(
      fmt::format(source, instruction, sources.size() == 2 ? "%1, %2" : "%1", type(result_bits),
                  constraint(result_bits), type(source_bits), constraint(source_bits)));
  const auto count = static_cast<unsigned>(sources.front().size());
  const CUdeviceptr out = gpu.zeros(count * sizeof(std::uint64_t));
  gpu.launch(kernel, {.blocks = (count + 127) / 128, .threads = 128},
             {out, gpu.upload(sources.front()), gpu.upload(sources.back()), count});
  return gpu.download<std::uint64_t>(out, count);
}

std::uint64_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }
float float_of(std::uint64_t bits) { return std::bit_cast<float>(std::uint32_t(bits)); }
double double_of(std::uint64_t bits) { return std::bit_cast<double>(bits); }

int sample_count(const Gpu& gpu) { return gpu.simulated ? 1 << 10 : 1 << 20; }

/// The multiples of an irrational `step` cover a range evenly, with no pattern in their low bits.
double sample(int index, double step, double low, double high) {
  return std::lerp(low, high, std::fmod(index * step, 1.0));
}

/// The distance between neighbours near `value`, in a format with `digits` significant bits.
Exact ulp_at(Exact value, int digits) {
  return std::ldexp(Exact{1}, std::max(std::ilogb(value), -126) + 1 - digits);
}

struct Approximation {
  const char* instruction;
  Exact (*exact)(Exact, Exact);
  float low;
  float high;
  int sources = 1;
};

Exact reciprocal(Exact a, Exact) { return 1 / a; }
Exact reciprocal_root(Exact a, Exact) { return 1 / std::sqrt(a); }
Exact quotient(Exact a, Exact b) { return a / b; }

// For the roots and quotients, two binades hold every significand that matters.
constexpr Approximation kApproximations[] = {
    {"rcp.approx.f32", reciprocal, 1, 4},
    {"rcp.approx.ftz.f32", reciprocal, 1, 4},
    {"rsqrt.approx.f32", reciprocal_root, 1, 4},
    {"rsqrt.approx.ftz.f32", reciprocal_root, 1, 4},
    {"sqrt.approx.f32", [](Exact a, Exact) { return std::sqrt(a); }, 1, 4},
    {"ex2.approx.f32", [](Exact a, Exact) { return std::exp2(a); }, -20, 20},
    {"ex2.approx.ftz.f32", [](Exact a, Exact) { return std::exp2(a); }, -20, 20},
    {"lg2.approx.f32", [](Exact a, Exact) { return std::log2(a); }, 0.25, 16},
    {"sin.approx.f32", [](Exact a, Exact) { return std::sin(a); }, -3.14F, 3.14F},
    {"cos.approx.f32", [](Exact a, Exact) { return std::cos(a); }, -3.14F, 3.14F},
    {"tanh.approx.f32", [](Exact a, Exact) { return std::tanh(a); }, -10, 10},
    {"div.approx.f32", quotient, 1, 4, 2},
    {"div.full.f32", quotient, 1, 4, 2},
};

constexpr float kSpecialValues[] = {0.0F,    -0.0F,    1,        -1,        -140,
                                    0x1p127, 0x1p-140, INFINITY, -INFINITY, NAN};

Json measure(Gpu& gpu, const Approximation& form) {
  const int count = sample_count(gpu);
  std::vector<Words> sources(form.sources, Words(count));
  for (int i = 0; i < count; ++i) {
    sources.back()[i] = bits_of(float(sample(i, std::numbers::sqrt2, form.low, form.high)));
    sources.front()[i] = bits_of(float(sample(i, std::numbers::phi, form.low, form.high)));
  }
  for (const float special : kSpecialValues) {  // a quotient divides 1 by each
    if (form.sources == 2) sources.front().push_back(bits_of(1));
    sources.back().push_back(bits_of(special));
  }
  const Words results = execute(gpu, form.instruction, 32, 32, sources);

  int correctly_rounded = 0;
  Exact max_ulp = 0;
  Exact max_absolute = 0;
  for (int i = 0; i < count; ++i) {
    const Exact exact = form.exact(float_of(sources.front()[i]), float_of(sources.back()[i]));
    const Exact error = std::fabs(float_of(results[i]) - exact);
    if (!std::isfinite(error)) {
      throw std::runtime_error(fmt::format("{} of {} gives {}", form.instruction,
                                           float_of(sources.back()[i]), float_of(results[i])));
    }
    correctly_rounded += results[i] == bits_of(float(exact)) ? 1 : 0;
    max_ulp = std::max(max_ulp, error / ulp_at(exact, 24));
    max_absolute = std::max(max_absolute, error);
  }
  Json special_bits;
  for (int i = count; const float special : kSpecialValues) {
    special_bits[fmt::format("{}", special)] = fmt::format("{:#010x}", results[i++]);
  }
  return {{"range", {form.low, form.high}},
          {"samples", count},
          {"correctly_rounded", correctly_rounded},
          {"max_ulp", double(max_ulp)},
          {"max_absolute_error", double(max_absolute)},
          {"special_bits", special_bits}};
}

/// These seed the maths library's f64 division and roots. Each source is asked twice: as it is,
/// and without its lower word.
Json measure_seed(Gpu& gpu, const char* instruction, Exact (*exact_of)(Exact, Exact)) {
  const int count = sample_count(gpu);
  Words sources(2 * count);
  for (int i = 0; i < count; ++i) {
    sources[i] = std::bit_cast<std::uint64_t>(sample(i, std::numbers::phi, 1, 4));
    sources[count + i] = sources[i] & kUpperWord;
  }
  const Words results = execute(gpu, instruction, 64, 64, {sources});

  bool reads_upper_only = true;
  bool writes_upper_only = true;
  int correctly_rounded = 0;
  Exact max_ulp = 0;
  for (int i = 0; i < count; ++i) {
    reads_upper_only &= results[i] == results[count + i];
    writes_upper_only &= (results[i] & ~kUpperWord) == 0;
    const Exact exact = exact_of(double_of(sources[count + i]), 0);
    const Exact ulp = std::fabs(double_of(results[count + i]) - exact) / ulp_at(exact, 21);
    correctly_rounded += ulp <= 0.5 ? 1 : 0;
    max_ulp = std::max(max_ulp, ulp);
  }
  return {{"samples", count},
          {"reads_only_upper_word", reads_upper_only},
          {"writes_only_upper_word", writes_upper_only},
          {"upper_word_correctly_rounded", correctly_rounded},
          {"upper_word_max_ulp", double(max_ulp)}};
}

}  // namespace

Json approx_f32(Gpu& gpu) {
  Json findings;
  for (const Approximation& form : kApproximations) findings[form.instruction] = measure(gpu, form);
  return findings;
}

Json approx_f64(Gpu& gpu) {
  Json findings;
  for (const auto& [instruction, exact] : {std::pair{"rcp.approx.ftz.f64", &reciprocal},
                                           std::pair{"rsqrt.approx.ftz.f64", &reciprocal_root}}) {
    findings[instruction] = measure_seed(gpu, instruction, exact);
  }
  return findings;
}

Json nan_to_integer(Gpu& gpu) {
  // Quiet, negative and signalling.
  const std::pair<int, Words> nans[] = {
      {16, {0x7e00, 0xfe00, 0x7c01}},
      {32, {0x7fc00000, 0xffc00000, 0x7f800001}},
      {64, {0x7ff8000000000000, 0xfff8000000000000, 0x7ff0000000000001}},
  };
  Json results;
  Json surprises = Json::array();
  for (const auto& [from, sources] : nans) {
    for (const int to : {8, 16, 32, 64}) {
      for (const char sign : {'s', 'u'}) {
        const std::string instruction = fmt::format("cvt.rzi.{}{}.f{}", sign, to, from);
        const std::uint64_t assumed = to == 64 || from == 64 ? std::uint64_t{1} << (to - 1) : 0;
        Words words = execute(gpu, instruction, to, from, {sources});
        for (std::uint64_t& word : words) word &= ~std::uint64_t{0} >> (64 - to);
        results[instruction] = fmt::format("{:#x}", fmt::join(words, " "));
        if (words != Words(words.size(), assumed)) surprises.push_back(instruction);
      }
    }
  }
  return {{"bits", results}, {"unlike_the_simulator", surprises}};
}

}  // namespace kit
