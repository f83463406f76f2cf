#pragma once

#include "runtime/backend.h"

namespace jit::runtime::cpu {

Backend& backend();

}  // namespace jit::runtime::cpu
