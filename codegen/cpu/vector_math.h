#pragma once

#include <optional>

#include "codegen/builder.h"

namespace jit::codegen::cpu {

/// A function of the maths library as straight-line arithmetic, which vectorises with the rest
/// of its kernel; nothing if the function has no such form. It needs a target with FMA. `b` is the
/// second argument, for the functions that have one.
std::optional<Value> inline_math(LibraryFunction function, Value a, Value b);
std::optional<Value> inline_f64_math(LibraryFunction function, Value x);

}  // namespace jit::codegen::cpu
