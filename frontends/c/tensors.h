#pragma once

#include "frontends/c/program.h"

// Reading what the caller says of its buffers.

namespace jit::c {

constexpr fusejit_dtype code_of(DType dtype) { return static_cast<int>(dtype) + 1; }
std::optional<DType> dtype_from(fusejit_dtype code);

/// For each port its tensor, or null. `role` is "input" or "output".
std::vector<const fusejit_tensor*> by_port(Tensors tensors, std::span<const fusejit_port> ports,
                                           std::string_view role);

/// Its dtype and shape, on no memory of the backend.
runtime::Array describe(const fusejit_tensor& tensor, const char* name,
                        const std::shared_ptr<runtime::Backend>& backend);

}  // namespace jit::c
