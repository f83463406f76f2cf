#include "runtime/cpu/processor.h"

#if !defined(__x86_64__)
#error "fusejit runs on x86-64 only: a port starts with this file"
#endif

#include <cpuid.h>
#include <xmmintrin.h>

#include <array>

namespace jit::runtime::cpu {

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

bool supports_x86_level(int level) {
  if (level == 4) return __builtin_cpu_supports("x86-64-v4");
  if (level == 3) return __builtin_cpu_supports("x86-64-v3");
  return level < 2 || __builtin_cpu_supports("x86-64-v2");
}

void finish_streaming_stores() { _mm_sfence(); }

}  // namespace jit::runtime::cpu
