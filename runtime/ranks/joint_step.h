#pragma once

#include <functional>

#include "runtime/binding.h"

namespace jit::runtime::ranks {

/// Runs a step that has collectives, once all ranks have agreed on those. If they do not, it fails
/// on each and nothing has run. If `step` then throws, the others cannot go on, so the job ends.
void run_jointly(const Binding& binding, Device device, const std::function<void()>& step);

}  // namespace jit::runtime::ranks
