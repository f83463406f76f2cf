#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/array.h"
#include "runtime/plan/plan.h"

namespace jit::runtime {

/// The values of all the Plan's constant inputs: `captures`, and then what its setup derives.
std::vector<Array> run_setup(const std::shared_ptr<const Plan>& plan,
                             const std::shared_ptr<Backend>& backend, std::vector<Array> captures);

/// Once the Plan is loaded, frees those derived `constants` that it reads only in packed form. They
/// keep their shapes, so they still bind.
void free_packed_sources(const Plan& plan, std::span<Array> constants);

}  // namespace jit::runtime
