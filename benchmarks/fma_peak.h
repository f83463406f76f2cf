#pragma once

#include <immintrin.h>

namespace bench {

#if defined(__AVX512F__)
using Floats = __m512;
inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
#elif defined(__FMA__)
using Floats = __m256;
inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
#else
using Floats = __m128;
inline Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
#endif

inline constexpr int kChains = 12;
inline constexpr int kPeakRounds = 100'000;
inline constexpr double kPeakFlops = 2.0 * kPeakRounds * kChains * sizeof(Floats) / sizeof(float);

/// Does kPeakFlops of f32 multiply-adds in registers, in chains that do not wait for each other.
inline void run_at_peak() {
  Floats x = Floats{} + 0.001F;
  asm volatile("" : "+v"(x));
  Floats sums[kChains] = {};
  for (int round = 0; round < kPeakRounds; ++round) {
#pragma unroll
    for (Floats& sum : sums) {
      sum = multiply_add(x, x, sum);
      asm volatile("" : "+v"(sum));
    }
  }
}

}  // namespace bench
