#pragma once

#include <jit/tensor.h>

// The parts of attention that the ONNX importer needs by themselves.

namespace jit::detail {

/// `a @ b`, where each head of `b` serves a run of heads of `a`, and is not copied for them.
Tensor grouped_matmul(const Tensor& a, const Tensor& b);

/// Along the last axis. A row of -inf gives zeros.
Tensor masked_softmax(const Tensor& scores);

}  // namespace jit::detail
