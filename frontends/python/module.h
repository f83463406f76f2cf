#pragma once

#include "frontends/python/convert.h"

// The parts of fusejit._core. The package's Python files add signatures and docstrings.

namespace jit::python {

void bind_tensor(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_trees(nb::module_& module);
void bind_function(nb::module_& module);
void bind_training(nb::module_& module);
void bind_exported(nb::module_& module);
void bind_onnx(nb::module_& module);

}  // namespace jit::python
