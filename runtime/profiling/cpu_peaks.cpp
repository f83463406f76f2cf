#include "runtime/profiling/cpu_peaks.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "runtime/backend.h"
#include "runtime/cpu/processor.h"
#include "runtime/cpu/thread_pool.h"

namespace jit::runtime::cpu {
namespace {

// Enough independent operations to fill every unit's pipeline, and few enough for 16 registers.
constexpr int kChains = 12;
constexpr std::size_t kVectorsAtOnce = 4;
constexpr std::size_t kGranule = 2 * kVectorsAtOnce * kBufferAlignment;

// A thread's trial lasts some hundred microseconds: long against waking it, and short enough that
// some trials are not disturbed.
constexpr std::size_t kRoundsPerTrial = 100'000;
constexpr std::size_t kBytesPerTrial = std::size_t{16} << 20;
constexpr int kMinTrials = 3;

enum class Work { multiply_add, read, fill, copy, stream, update };

/// Returns a value that depends on all the work, so that none can be left out.
template <class Vector, Work kWork>
[[gnu::always_inline]] inline float run_with(std::span<std::byte> memory, std::size_t rounds) {
#pragma clang fp contract(fast)
  auto* const data = reinterpret_cast<Vector*>(memory.data());
  const std::size_t count = memory.size() / sizeof(Vector);
  const std::size_t half = count / 2;
  const Vector x = Vector{} + 1 / static_cast<float>(rounds + 1);
  std::array<Vector, kChains> sums{};
#pragma unroll
  for (int i = 0; i < kChains; ++i) sums[i] += static_cast<float>(i);

  for (std::size_t round = 0; round < rounds; ++round) {
    if constexpr (kWork == Work::multiply_add) {
#pragma unroll
      for (Vector& sum : sums) sum = sum * x + x;
    } else {
      const std::size_t end = kWork == Work::copy || kWork == Work::stream ? half : count;
      for (std::size_t first = 0; first < end; first += kVectorsAtOnce) {
#pragma unroll
        for (std::size_t i = first; i < first + kVectorsAtOnce; ++i) {
          [[maybe_unused]] volatile Vector& each = data[i];
          [[maybe_unused]] const Vector value = kWork == Work::fill ? x : Vector(each);
          if constexpr (kWork == Work::fill || kWork == Work::update) each = value;
          if constexpr (kWork == Work::copy) data[half + i] = value;
          if constexpr (kWork == Work::stream) __builtin_nontemporal_store(value, data + half + i);
        }
      }
    }
  }
  if constexpr (kWork == Work::stream) finish_streaming_stores();
  Vector total{};
#pragma unroll
  for (const Vector& sum : sums) total += sum;
  float result = 0;
  for (std::size_t lane = 0; lane < sizeof total / sizeof result; ++lane) result += total[lane];
  return result;
}

template <Work kWork>
[[gnu::target("avx512f")]] float run_64(std::span<std::byte> memory, std::size_t rounds) {
  return run_with<float __attribute__((vector_size(64))), kWork>(memory, rounds);
}
template <Work kWork>
[[gnu::target("avx2,fma")]] float run_32(std::span<std::byte> memory, std::size_t rounds) {
  return run_with<float __attribute__((vector_size(32))), kWork>(memory, rounds);
}
template <Work kWork>
float run_16(std::span<std::byte> memory, std::size_t rounds) {
  return run_with<float __attribute__((vector_size(16))), kWork>(memory, rounds);
}

std::size_t vector_bytes() {
  return objection_to("x86-64-v4").empty() ? 64 : objection_to("x86-64-v3").empty() ? 32 : 16;
}

/// Rounds a second, where in a round each thread goes over its own part of `memory`.
template <Work kWork>
double best_rate(std::span<std::byte> memory, int threads, std::size_t rounds, double budget_ms) {
  const auto run = vector_bytes() == 64   ? run_64<kWork>
                   : vector_bytes() == 32 ? run_32<kWork>
                                          : run_16<kWork>;
  const std::size_t part = memory.size() / threads;
  double best = 0;
  for (int trial = 0; trial < kMinTrials || budget_ms > 0; ++trial) {
    const Clock::time_point start = Clock::now();
    parallel_for(threads, threads, [&](std::int64_t thread) {
      [[maybe_unused]] const volatile float kept = run(memory.subspan(thread * part, part), rounds);
    });
    const double ms = milliseconds(Clock::now() - start);
    best = std::max(best, static_cast<double>(rounds) / ms * 1000);
    budget_ms -= ms;
  }
  return best;
}

/// Bytes of memory covered a second, by the fastest of these kinds of work.
template <Work... kWorks>
double best_coverage(std::size_t bytes) {
  const int threads = thread_count();
  const std::size_t part = std::max(bytes / threads / kGranule, std::size_t{1}) * kGranule;
  const Storage storage(backend_for(Device::cpu()), part * threads);
  const std::span memory(storage.address(), part * threads);
  std::memset(memory.data(), 1, memory.size());  // untouched pages would all be one page of zeros
  const std::size_t rounds = std::max(kBytesPerTrial / part, std::size_t{1});
  return std::max({best_rate<kWorks>(memory, threads, rounds, 4)...}) *
         static_cast<double>(memory.size());
}

}  // namespace

double measure_flop_rate() {
  const int threads = thread_count();
  const std::size_t lanes = vector_bytes() / sizeof(float);
  return best_rate<Work::multiply_add>({}, threads, kRoundsPerTrial, 40) *
         static_cast<double>(2 * lanes * kChains * threads);
}

double measure_bandwidth(std::size_t bytes) {
  return best_coverage<Work::read, Work::fill, Work::copy, Work::stream>(bytes);
}

double measure_update_bandwidth(std::size_t bytes) {
  return 2 * best_coverage<Work::update>(bytes / 2);
}

}  // namespace jit::runtime::cpu
