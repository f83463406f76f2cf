#pragma once

#include <concepts>
#include <string_view>
#include <utility>
#include <vector>

#include <jit/tensor.h>

// Contractions. Their operands promote, and half types accumulate in f32.

namespace jit {
namespace detail {

/// Text that notes its line.
struct Subscripts {
  template <std::convertible_to<std::string_view> T>
  Subscripts(const T& text, SourceLine where = SourceLine()) : text(text), where(where) {}

  std::string_view text;
  SourceLine where;
};

}  // namespace detail

/// Python's `a @ b`: leading axes broadcast, and an operand with one axis is a vector.
JIT_API Tensor matmul(const Operand& a, const Operand& b);

/// The dot product along `axis`; the other axes broadcast.
JIT_API Tensor vecdot(const Operand& a, const Operand& b, Axis axis = -1);

/// Contracts the last `count` axes of `a` with the first of `b`.
JIT_API Tensor tensordot(const Operand& a, const Operand& b, Axis count = 2);
/// Contracts the first list of axes, of `a`, with the second, of `b`: `{{0, 2}, {1, 0}}`.
JIT_API Tensor tensordot(const Operand& a, const Operand& b, const std::pair<Axes, Axes>& axes);

/// NumPy's: `einsum("bij,bjk->bik", a, b)`.
JIT_API Tensor einsum(detail::Subscripts subscripts, const std::vector<Tensor>& operands);
template <std::convertible_to<Tensor>... Tensors>
Tensor einsum(detail::Subscripts subscripts, const Tensors&... operands) {
  return einsum(subscripts, std::vector<Tensor>{Tensor(operands)...});
}

}  // namespace jit
