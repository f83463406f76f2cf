// CUDA's maths library, as NVRTC inlines it, against the host's in long double.
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include <fmt/core.h>

#include "sim/tests/gpu.h"

namespace fusejit::sim {
namespace {

struct Function {
  std::string name;
  const char* arguments;
  long double (*reference)(long double, long double);
  double max_ulps;
};

constexpr double kRounded = 0.501;  // the reference has only 11 bits to spare

#define UNARY(name, ulps) {#name, "x", [](long double x, long double) { return name##l(x); }, ulps}
#define BINARY(name, ulps) {#name, "x, y", name##l, ulps}

const Function kFunctions[] = {
    UNARY(acos, 4),
    UNARY(acosh, 4),
    UNARY(asin, 4),
    UNARY(asinh, 4),
    UNARY(atan, 4),
    UNARY(atanh, 4),
    UNARY(cos, 4),
    UNARY(cosh, 4),
    UNARY(erf, 4),
    UNARY(exp, 4),
    UNARY(expm1, 4),
    UNARY(log, 4),
    UNARY(log1p, 4),
    UNARY(log2, 4),
    UNARY(log10, 4),
    UNARY(sin, 4),
    UNARY(sinh, 4),
    UNARY(tan, 4),
    UNARY(tanh, 4),
    UNARY(sqrt, kRounded),
    UNARY(rint, 0),
    UNARY(floor, 0),
    UNARY(ceil, 0),
    UNARY(trunc, 0),
    BINARY(atan2, 4),
    BINARY(hypot, 4),
    BINARY(pow, 4),
    BINARY(fmod, 0),
    BINARY(copysign, 0),
    {"rsqrt", "x", [](long double x, long double) { return 1 / sqrtl(x); }, 4},
    {"fma", "x, y, x", [](long double x, long double y) { return fmal(x, y, x); }, kRounded},
};

constexpr unsigned kThreads = 128;
constexpr unsigned kBlocks = 24;

// Every pair of special values, then random ones: small, moderate, and of any bit pattern.
template <class T>
std::pair<std::vector<T>, std::vector<T>> make_inputs() {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  std::vector<T> special = {Limits::quiet_NaN()};
  for (const T value :
       {T(0), T(0.5), T(1), T(2), T(2.5), T(3), T(M_PI), T(1e22), Limits::denorm_min(),
        Limits::min() / 3, Limits::min(), Limits::max(), Limits::infinity()}) {
    special.insert(special.end(), {value, -value});
  }
  std::vector<T> xs;
  std::vector<T> ys;
  for (const T x : special) {
    xs.insert(xs.end(), special.size(), x);
    ys.insert(ys.end(), special.begin(), special.end());
  }
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  const auto draw = [&] {
    constexpr T ranges[] = {1, 10, 800};
    const size_t kind = random() % 4;
    if (kind == 3) return std::bit_cast<T>(static_cast<Bits>(random()));
    return std::uniform_real_distribution<T>(-ranges[kind], ranges[kind])(random);
  };
  while (xs.size() < kBlocks * kThreads) {
    xs.push_back(draw());
    ys.push_back(draw());
  }
  return {xs, ys};
}

template <class T>
long double ulps(T actual, long double exact) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded) || std::isnan(actual))
    return std::isnan(rounded) == std::isnan(actual) ? 0 : INFINITY;
  if (std::signbit(actual) != std::signbit(rounded)) return INFINITY;
  if (std::isinf(rounded)) return actual == rounded ? 0 : INFINITY;
  const int exponent = std::max(std::ilogb(rounded), Limits::min_exponent - 1);
  return std::fabs(actual - exact) / std::ldexp(1.0L, exponent - (Limits::digits - 1));
}

// For the largest double, CUDA's hypot is one ulp high before it scales back, and so overflows.
// That is its arithmetic and not the interpreter's: it happens even with an exact rsqrt seed.
bool is_hypot_overflow(const Function& tested, double x, double y, double result) {
  const double larger = std::fmax(std::fabs(x), std::fabs(y));
  return tested.name == "hypot" && larger == std::numeric_limits<double>::max() &&
         result == INFINITY;
}

class Maths : public Gpu, public testing::WithParamInterface<int> {
 protected:
  template <class T>
  void check(const char* type, const char* suffix) {
    std::string source;
    for (const Function& tested : kFunctions) {
      source += fmt::format(R"(KERNEL test_{1}({0}* out, const {0}* xs, const {0}* ys) {{
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          const {0} x = xs[i], y = ys[i];
          out[i] = {1}{2}({3});
        }})",
                            type, tested.name, suffix, tested.arguments);
    }
    use_capability(GetParam());
    const char* contraction = GetParam() == 80 ? "--fmad=true" : "--fmad=false";
    const CUmodule module = load(compile(source, GetParam(), {"-lineinfo", contraction}));
    const auto [xs, ys] = make_inputs<T>();
    const std::vector<uint64_t> arguments = {allocate(xs.size() * sizeof(T)), upload(xs),
                                             upload(ys)};
    for (const Function& tested : kFunctions) {
      EXPECT_OK(run(function(module, "test_" + tested.name), {kBlocks, kThreads}, arguments));
      const std::vector<T> results = download<T>(arguments[0], xs.size());
      for (size_t i = 0; i < xs.size(); ++i) {
        // A signalling NaN would be one to the host and not to the device.
        const auto quiet = [](T x) { return std::isnan(x) ? std::copysign(T(NAN), x) : x; };
        const long double error = ulps(results[i], tested.reference(quiet(xs[i]), quiet(ys[i])));
        if (error <= tested.max_ulps || is_hypot_overflow(tested, xs[i], ys[i], results[i]))
          continue;
        ADD_FAILURE() << fmt::format("{}({}) with x = {:a}, y = {:a} is {:a}: {} ulps off",
                                     tested.name, tested.arguments, xs[i], ys[i], results[i],
                                     static_cast<double>(error));
        break;
      }
    }
  }
};

TEST_P(Maths, Single) { check<float>("float", "f"); }
TEST_P(Maths, Double) { check<double>("double", ""); }

INSTANTIATE_TEST_SUITE_P(Sm, Maths, testing::Values(75, 80, 90, 120),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace fusejit::sim
