#pragma once

#include "codegen/generator.h"

namespace jit::codegen::cpu {

std::unique_ptr<Generator> make_generator(const Target& target);

}  // namespace jit::codegen::cpu
