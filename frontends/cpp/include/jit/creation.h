#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include <jit/tensor.h>

// Where `device` is left out it is the default device, or inside a trace that of the call.

namespace jit {
namespace detail {
JIT_API Tensor copy_from_host(DType dtype, const void* values, std::size_t count,
                              const Shape& shape, std::optional<Device> device, SourceLine where);
}

/// Copies `values`, which are in row-major order.
template <Element T>
Tensor tensor(const std::vector<T>& values, const Shape& shape, std::optional<Device> device = {},
              SourceLine where = SourceLine()) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<char> bytes(values.begin(), values.end());
    return detail::copy_from_host(bool_, bytes.data(), bytes.size(), shape, device, where);
  } else {
    return detail::copy_from_host(dtype_of<T>, values.data(), values.size(), shape, device, where);
  }
}

template <Element T>
Tensor tensor(const std::vector<T>& values) {
  return tensor(values, {values.size()}, {}, SourceLine(nullptr));
}

template <Element T>
Tensor tensor(std::initializer_list<T> values, const Shape& shape,
              std::optional<Device> device = {}, SourceLine where = SourceLine()) {
  return tensor(std::vector<T>(values), shape, device, where);
}

template <Element T>
Tensor tensor(std::initializer_list<T> values) {
  return tensor(std::vector<T>(values));
}

/// Converts and moves `x` as asked. A number becomes a tensor with no axes and a firm dtype.
JIT_API Tensor asarray(const Operand& x, std::optional<DType> dtype = {},
                       std::optional<Device> device = {});

JIT_API Tensor full(const Shape& shape, const Operand& value, std::optional<DType> dtype = {},
                    std::optional<Device> device = {});
JIT_API Tensor zeros(const Shape& shape, DType dtype = float32, std::optional<Device> device = {},
                     SourceLine where = SourceLine());
JIT_API Tensor ones(const Shape& shape, DType dtype = float32, std::optional<Device> device = {},
                    SourceLine where = SourceLine());
/// Its values are unspecified: it is for `call_into` to write.
JIT_API Tensor empty(const Shape& shape, DType dtype = float32, std::optional<Device> device = {},
                     SourceLine where = SourceLine());

JIT_API Tensor full_like(const Operand& x, const Operand& value, std::optional<DType> dtype = {});
JIT_API Tensor zeros_like(const Operand& x, std::optional<DType> dtype = {});
JIT_API Tensor ones_like(const Operand& x, std::optional<DType> dtype = {});
JIT_API Tensor empty_like(const Operand& x, std::optional<DType> dtype = {});

/// The arguments are numbers or sizes. The dtype defaults to i64, or f32 if any is a float.
JIT_API Tensor arange(const Operand& stop, std::optional<DType> dtype = {},
                      std::optional<Device> device = {});
JIT_API Tensor arange(const Operand& start, const Operand& stop, const Operand& step = 1,
                      std::optional<DType> dtype = {}, std::optional<Device> device = {});

inline Tensor arange(const Operand& start, const Operand& stop, DType dtype,
                     std::optional<Device> device = {}) {
  return arange(start, stop, 1, dtype, device);
}

JIT_API Tensor linspace(const Operand& start, const Operand& stop, const Dim& num,
                        DType dtype = float32, std::optional<Device> device = {},
                        bool endpoint = true);

/// Ones on the diagonal `k`; positive `k` is above the main one.
JIT_API Tensor eye(const Dim& rows, const std::optional<Dim>& columns = {}, const Dim& k = 0,
                   DType dtype = float32, std::optional<Device> device = {},
                   SourceLine where = SourceLine());

/// Zeroes what is above, or below, the diagonal `k` of the last two axes.
JIT_API Tensor tril(const Operand& x, const Dim& k = 0);
JIT_API Tensor triu(const Operand& x, const Dim& k = 0);

/// `indexing` is "xy" or "ij".
JIT_API std::vector<Tensor> meshgrid(const std::vector<Tensor>& axes,
                                     std::string_view indexing = "xy",
                                     SourceLine where = SourceLine());

JIT_API Tensor broadcast_to(const Operand& x, const Shape& shape);

}  // namespace jit
