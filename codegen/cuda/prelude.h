#pragma once

#include <string>

namespace jit::codegen::cuda {

/// What stands in for headers: the type names, and those device functions that `code` calls.
std::string prelude_for(const std::string& code);

}  // namespace jit::codegen::cuda
