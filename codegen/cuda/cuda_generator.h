#pragma once

#include <cstdint>
#include <limits>

#include "codegen/generator.h"

namespace jit::codegen::cuda {

struct Gpu {
  int architecture = 0;
  /// A kernel whose sizes are static and whose offsets stay below this counts in 32 bits.
  std::int64_t narrow_index_limit = std::numeric_limits<std::int32_t>::max();
};

std::unique_ptr<Generator> make_generator(const Gpu& gpu);

}  // namespace jit::codegen::cuda
