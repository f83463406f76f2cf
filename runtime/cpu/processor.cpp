#include "runtime/cpu/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#error "fusejit runs on x86-64 and AArch64 only: a port starts with this file"
#endif

#include <array>
#include <atomic>
#include <vector>

#include <fmt/format.h>

#include "base/device.h"
#include "runtime/os/os.h"

namespace jit::runtime::cpu {
namespace {

#if defined(__x86_64__)

constexpr bool kIsAarch64 = false;

/// A feature counts as absent if the system does not save its registers.
std::vector<std::string_view> lacking_at(int level) {
  std::vector<std::string_view> lacking;
  const auto need = [&](int from_level, std::string_view name, bool is_present) {
    if (level >= from_level && !is_present) lacking.push_back(name);
  };
#define JIT_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  need(2, "SSSE3", JIT_HAS("sse3") && JIT_HAS("ssse3"));
  need(2, "SSE4", JIT_HAS("sse4.1") && JIT_HAS("sse4.2"));
  need(2, "POPCNT", JIT_HAS("popcnt"));
  need(3, "AVX", JIT_HAS("avx"));
  need(3, "AVX2", JIT_HAS("avx2"));
  need(3, "FMA", JIT_HAS("fma"));
  need(3, "F16C", JIT_HAS("f16c"));
  need(3, "BMI", JIT_HAS("bmi") && JIT_HAS("bmi2"));
  need(3, "LZCNT", JIT_HAS("lzcnt"));
  need(3, "MOVBE", JIT_HAS("movbe"));
  need(4, "AVX-512",
       JIT_HAS("avx512f") && JIT_HAS("avx512bw") && JIT_HAS("avx512cd") && JIT_HAS("avx512dq") &&
           JIT_HAS("avx512vl"));
  need(2, "CMPXCHG16B or LAHF", !lacking.empty() || JIT_HAS("x86-64-v2"));
#undef JIT_HAS
  return lacking;
}

#else

constexpr bool kIsAarch64 = true;

std::vector<std::string_view> lacking_at(int /*level*/) { return {}; }

#endif

}  // namespace

std::string objection_to(const std::string& target) {
  if (is_for_aarch64(target) != kIsAarch64) {
    return kIsAarch64 ? "it is for x86-64, and this processor is AArch64"
                      : "it is for AArch64, and this processor is x86-64";
  }
  if (is_for_windows(target) != os::kIsWindows) {
    return os::kIsWindows ? "it is for Linux, and this is Windows"
                          : "it is for Windows, and this is Linux";
  }
  const std::vector<std::string_view> lacking = lacking_at(x86_level(target));
  if (lacking.empty()) return "";
  return fmt::format("this processor, {}, lacks {}{}{}", processor_name(),
                     fmt::join(lacking.begin(), lacking.end() - 1, ", "),
                     lacking.size() > 1 ? " and " : "", lacking.back());
}

#if defined(__x86_64__)

std::string processor_name() {
  std::array<unsigned, 13> words{};
  for (unsigned leaf = 0; leaf < 3; ++leaf) {
    unsigned* part = &words[4 * leaf];
    __get_cpuid(0x80000002 + leaf, &part[0], &part[1], &part[2], &part[3]);
  }
  std::string name = reinterpret_cast<const char*>(words.data());
  name.erase(name.find_last_not_of(' ') + 1);
  return name.erase(0, name.find_first_not_of(' '));
}

void finish_streaming_stores() { _mm_sfence(); }

#else

std::string processor_name() { return "AArch64"; }

void finish_streaming_stores() { std::atomic_thread_fence(std::memory_order_release); }

#endif

}  // namespace jit::runtime::cpu
