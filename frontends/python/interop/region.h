#pragma once

#include "frontends/python/interpreter.h"

namespace jit::python {

/// Adds `Region`, a function over PyTorch's tensors, and `overlaps`. fusejit.torch wraps them.
void bind_region(nb::module_& module);

}  // namespace jit::python
