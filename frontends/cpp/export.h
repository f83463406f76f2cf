#pragma once

#include "frontends/cpp/compiled.h"

namespace jit::detail {

void save_program(const std::string& path, const Compiled& compiled, const std::string& name,
                  const Parameters& parameters, const std::vector<Target>& targets);

}  // namespace jit::detail
