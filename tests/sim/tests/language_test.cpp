// CUDA C++ through both of NVRTC's code generators (sm_120 has its own), against the host.
#include <limits>
#include <numeric>
#include <random>

#include <fmt/core.h>

#include "sim/tests/gpu.h"

namespace fusejit::sim {
namespace {

class Language : public Gpu, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    Gpu::SetUp();
    use_capability(GetParam());
  }

  CUfunction build(const std::string& source) {
    return function(load(compile(source, GetParam())), "k");
  }

  template <class T>
  void check_integers(const char* type);
};

// Each is compiled for both sides, with `a` and `b` of type T. U wraps without undefined behaviour.
// clang-format off
#define EXPRESSIONS(X)                                                                        \
  X(U(a) + U(b)) X(U(a) - U(b)) X(U(a) * U(b) + 3) X(-U(a)) X(~a ^ (a & b)) X(a | 0x50)       \
  X(b == 0 || b == T(-1) ? 0 : a / b) X(b == 0 || b == T(-1) ? 0 : a % b) X(a / 7) X(a % 10)  \
  X(U(a) << (b & 7)) X(a >> (b & 7)) X(a >> 3 & 15) X(U(a) << 5 | U(a) >> 59)                 \
  X(a < b ? a : b) X(a >= b ? a : b) X(a > T(0) ? U(a) : -U(a)) X(a > T(0) ? a : T(0))        \
  X(a != 0 && b == 0) X((signed char)a) X((unsigned short)a) X((int)a) X((float)a > (float)b) \
  X((long long)((double)a / 4)) X((long long)((float)a / 4))
// clang-format on

template <class T>
void Language::check_integers(const char* type) {
  using U = unsigned long long;
  using Limits = std::numeric_limits<T>;
#define TEXT(expression) #expression,
#define VALUE(expression) T(expression),
  const std::vector<std::string> expressions = {EXPRESSIONS(TEXT)};
  const auto evaluate = [](T a, T b) { return std::vector<T>{EXPRESSIONS(VALUE)}; };

  std::string source = fmt::format(R"(using T = {}; using U = unsigned long long;
      struct alignas(16) Vector {{ T lanes[16 / sizeof(T)]; }};
      KERNEL k(Vector* out, const Vector* __restrict__ as, const Vector* __restrict__ bs) {{
        const Vector first = as[threadIdx.x], second = bs[threadIdx.x];)",
                                   type);
  for (size_t i = 0; i < expressions.size(); ++i) {
    source += fmt::format(R"({{ Vector result;
        _Pragma("unroll") for (int j = 0; j < 16 / sizeof(T); ++j) {{
          const T a = first.lanes[j], b = second.lanes[j];
          result.lanes[j] = T({});
        }}
        out[{} * blockDim.x + threadIdx.x] = result; }})",
                          expressions[i], i);
  }

  constexpr size_t count = 512;
  const T special[] = {0, 1, T(-1), 7, Limits::min(), Limits::max()};
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  std::vector<T> as(count);
  std::vector<T> bs(count);
  for (size_t i = 0; i < count; ++i) {
    as[i] = i < 36 ? special[i / 6] : T(random());
    bs[i] = i < 36 ? special[i % 6] : T(static_cast<int64_t>(random()) >> i % 64);
  }
  const CUdeviceptr out = allocate(expressions.size() * count * sizeof(T));
  EXPECT_OK(
      run(build(source + "}"), {.threads = count * sizeof(T) / 16}, {out, upload(as), upload(bs)}));
  const std::vector<T> results = download<T>(out, expressions.size() * count);
  for (size_t i = 0; i < count; ++i) {
    const std::vector<T> expected = evaluate(as[i], bs[i]);
    for (size_t j = 0; j < expected.size(); ++j) {
      ASSERT_EQ(results[j * count + i], expected[j])
          << fmt::format("{} for {} a = {}, b = {}", expressions[j], type, +as[i], +bs[i]);
    }
  }
}

TEST_P(Language, Integers) {
  check_integers<int8_t>("signed char");
  check_integers<uint8_t>("unsigned char");
  check_integers<int16_t>("short");
  check_integers<uint16_t>("unsigned short");
  check_integers<int32_t>("int");
  check_integers<uint32_t>("unsigned");
  check_integers<int64_t>("long long");
  check_integers<uint64_t>("unsigned long long");
}

TEST_P(Language, CallsConstantsAndGenericPointers) {
  const CUfunction caller = build(R"(
      struct Pair { int first; bool second; };
      __constant__ int table[3] = {10, 20, 30};
      __device__ __noinline__ Pair read(const int* p, short i) { return {p[i], i > 0}; }
      KERNEL k(int* data) {
        __shared__ int shared[2];
        int local[2] = {100, 200};
        shared[1] = 3000;
        const Pair global = read(data, 0);
        data[0] = read(local, global.first).first + read(shared, 1).first + read(table, 2).first +
                  read(data, 0).second + read(local, 1).second;
      })");
  const CUdeviceptr data = upload<int>({1});
  EXPECT_OK(run(caller, {}, {data}));
  EXPECT_EQ(download<int>(data, 1)[0], 3231);
}

TEST_P(Language, PtxTextWithLineInformationRunsOnANewerDevice) {
  const std::string source = R"(__device__ double cube(double x) { return pow(x, 3.0); }
                                KERNEL k(double* data) { *data = cube(*data); })";
  const CUmodule module =
      load(compile(source, GetParam() == 120 ? 100 : 75, {"-lineinfo"}, Output::kPtx));
  const CUdeviceptr data = upload<double>({2});
  EXPECT_OK(run(function(module, "k"), {}, {data}));
  EXPECT_EQ(download<double>(data, 1)[0], 8);
}

TEST_P(Language, ThreeDimensionalIndices) {
  const CUfunction number = build(R"(KERNEL k(int* out) {
      const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      const int row = (block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y;
      const int i = row * blockDim.x + threadIdx.x;
      out[i] = i;
    })");
  std::vector<int> expected(2 * 3 * 4 * 5 * 6 * 7);
  std::iota(expected.begin(), expected.end(), 0);
  CUdeviceptr out = allocate(expected.size() * 4);
  void* arguments[] = {&out};
  EXPECT_OK(cuLaunchKernel(number, 2, 3, 4, 5, 6, 7, 0, nullptr, arguments, nullptr));
  EXPECT_EQ(download<int>(out, expected.size()), expected);
}

TEST_P(Language, Reduction) {
  const CUfunction sum = build(R"(KERNEL k(float* total, const float* in) {
      extern __shared__ float partial[];
      __shared__ int warps;
      if (threadIdx.x == 0) warps = 0;
      __syncthreads();
      float value = in[blockIdx.x * blockDim.x + threadIdx.x];
      for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
      if (threadIdx.x % 32 == 0) partial[atomicAdd(&warps, 1)] = value;
      __syncthreads();
      if (threadIdx.x < warps) atomicAdd(total, partial[threadIdx.x]);
    })");
  std::vector<float> values(3 * 128);
  std::iota(values.begin(), values.end(), 1.0F);
  const CUdeviceptr total = upload<float>({0});
  EXPECT_OK(run(sum, {.blocks = 3, .threads = 128, .shared_bytes = 16}, {total, upload(values)}));
  EXPECT_EQ(download<float>(total, 1)[0], 384 * 385 / 2);
}

TEST_P(Language, ShufflesVotesAndAtomics) {
  // What the thread with index 37, lane 5, gets.
  const std::pair<const char*, int> cases[] = {
      {"__shfl_sync(~0u, i, 9)", 41},
      {"__shfl_sync(~0u, i, 2, 4)", 38},
      {"__shfl_up_sync(~0u, i, 3)", 34},
      {"__shfl_up_sync(~0u, i, 3, 4)", 37},
      {"__shfl_down_sync(~0u, i, 3, 8)", 37},
      {"__shfl_xor_sync(~0u, i, 6)", 35},
      {"__ballot_sync(~0u, i % 32 < 3)", 7},
      {"i & 1 ? __ballot_sync(0xaaaaaaaa, i < 36) : 0", 0b1010},
      {"__any_sync(~0u, i == 0)", 0},
      {"__all_sync(~0u, i > 0)", 1},
      {"__syncthreads_count(i % 4 == 0)", 16},
      {"__syncthreads_or(i == 0)", 1},
      {"__syncthreads_and(i > 0)", 0},
      {"atomicMax(cell, i), __syncthreads(), *cell", 63},
      {"atomicMin(cell, -i), __syncthreads(), *cell", -63},
      {"atomicCAS(cell, -63, 5), __syncthreads(), *cell", 5},
      {"atomicOr(cell, 1 << i / 16), __syncthreads(), *cell", 15},
  };
  std::string source = "KERNEL k(int* out, int* cell) { const int i = threadIdx.x;";
  for (const auto& [expression, expected] : cases) {
    source +=
        fmt::format("{{ const int result = ({}); if (i == 37) *out++ = result; __syncthreads(); }}",
                    expression);
  }
  const CUdeviceptr out = allocate(4 * std::size(cases));
  EXPECT_OK(run(build(source + "}"), {.threads = 64}, {out, upload<int>({0})}));
  const std::vector<int> results = download<int>(out, std::size(cases));
  for (size_t i = 0; i < results.size(); ++i)
    EXPECT_EQ(results[i], cases[i].second) << cases[i].first;
}

INSTANTIATE_TEST_SUITE_P(Sm, Language, testing::Values(90, 120), testing::PrintToStringParamName());

}  // namespace
}  // namespace fusejit::sim
