#pragma once

#include <optional>
#include <string>

#include <jit/tensor.h>

namespace jit {

/// Reads NumPy's format: versions 1 to 3, either byte order, C or Fortran order.
JIT_API Tensor load_npy(const std::string& path, std::optional<Device> device = {},
                        SourceLine where = SourceLine());

/// Replaces `path` whole or not at all. NumPy has no bf16, so that is an error.
JIT_API void save_npy(const std::string& path, const Tensor& tensor,
                      SourceLine where = SourceLine());

}  // namespace jit
