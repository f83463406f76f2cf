#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <vector>

#include <jit/axes.h>
#include <jit/device.h>
#include <jit/dtype.h>
#include <jit/error.h>
#include <jit/shape.h>

namespace jit {
namespace detail {
struct TensorImpl;
}

/// An immutable array, cheap to copy. Inside a trace it stands for a value of the graph; outside,
/// each op on it runs at once.
class JIT_API Tensor {
  using Flag = detail::Flag;

 public:
  /// An empty handle, to be assigned to. A moved-from or donated tensor is empty too.
  Tensor() = default;

  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  // Only a named handle can be assigned to: `x[0] = y` would change nothing, so it does not
  // compile.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;

  /// A weakly typed number: it takes the dtype of the tensor that it meets.
  template <Element T>
  Tensor(T number) : Tensor(dtype_of<T>, &number) {}

  /// A size as such a number. A symbolic one stays symbolic.
  Tensor(const Dim& size, SourceLine where = SourceLine());

  DType dtype(SourceLine where = SourceLine()) const;
  Shape shape(SourceLine where = SourceLine()) const;
  int ndim(SourceLine where = SourceLine()) const;
  /// The number of elements.
  Dim size(SourceLine where = SourceLine()) const;
  Device device(SourceLine where = SourceLine()) const;

  /// The first element's address on the tensor's device. It does not wait for pending work.
  void* data(SourceLine where = SourceLine()) const;
  /// In elements.
  std::vector<std::int64_t> strides(SourceLine where = SourceLine()) const;

  /// Blocks until the value is computed.
  Tensor wait(SourceLine where = SourceLine()) const;

  /// The only element, converted as by `astype`.
  template <Element T>
  T item(SourceLine where = SourceLine()) const {
    T value{};
    read("item", dtype_of<T>, &value, 1, where);
    return value;
  }

  /// All elements in row-major order, converted as by `astype`.
  template <Element T>
  std::vector<T> to_vector(SourceLine where = SourceLine()) const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, char, T>> values(readable_size(where));
    read("to_vector", dtype_of<T>, values.data(), values.size(), where);
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

  explicit operator bool() const;

  Tensor astype(DType dtype, SourceLine where = SourceLine()) const;
  /// A contiguous tensor with memory of its own.
  Tensor copy(SourceLine where = SourceLine()) const;
  Tensor to(Device device, SourceLine where = SourceLine()) const;

  // The functions of the same names, in manipulation.h and reduction.h.
  Tensor reshape(const Shape& shape, SourceLine where = SourceLine()) const;
  Tensor sum(const Axes& axes = {}, Flag keepdims = false, SourceLine where = SourceLine()) const;
  Tensor prod(const Axes& axes = {}, Flag keepdims = false, SourceLine where = SourceLine()) const;
  Tensor mean(const Axes& axes = {}, Flag keepdims = false, SourceLine where = SourceLine()) const;
  Tensor var(const Axes& axes = {}, Flag keepdims = false, SourceLine where = SourceLine()) const;
  Tensor var(const Axes& axes, detail::Real correction, Flag keepdims = false,
             SourceLine where = SourceLine()) const;
  Tensor std(const Axes& axes = {}, Flag keepdims = false, SourceLine where = SourceLine()) const;
  Tensor std(const Axes& axes, detail::Real correction, Flag keepdims = false,
             SourceLine where = SourceLine()) const;
  Tensor max(const Axes& axes = {}, Flag keepdims = false, SourceLine where = SourceLine()) const;
  Tensor min(const Axes& axes = {}, Flag keepdims = false, SourceLine where = SourceLine()) const;
  Tensor argmax(const Axes& axes = {}, Flag keepdims = false,
                SourceLine where = SourceLine()) const;
  Tensor argmin(const Axes& axes = {}, Flag keepdims = false,
                SourceLine where = SourceLine()) const;
  Tensor any(const Axes& axes = {}, Flag keepdims = false, SourceLine where = SourceLine()) const;
  Tensor all(const Axes& axes = {}, Flag keepdims = false, SourceLine where = SourceLine()) const;

  /// NumPy's basic indexing: `x[0]`, `x[{jit::ellipsis, jit::Slice{1, -1}}]`. It copies nothing.
  Tensor operator[](const Index& index) const { return at({index}); }
  Tensor operator[](std::initializer_list<Index> indices) const { return at(indices); }

 private:
  friend detail::Access;

  Tensor(DType dtype, const void* number);
  Tensor at(std::initializer_list<Index> indices) const;
  std::size_t readable_size(SourceLine where) const;
  void read(const char* op, DType dtype, void* out, std::size_t count, SourceLine where) const;

  std::shared_ptr<const detail::TensorImpl> impl_;
};

JIT_API std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

/// What an op accepts: a tensor, a number or a size. It notes the line where it was written.
class Operand {
 public:
  Operand(Tensor tensor, SourceLine where = SourceLine())
      : tensor_(std::move(tensor)), where_(where) {}
  template <Element T>
  Operand(T number, SourceLine where = SourceLine()) : tensor_(number), where_(where) {}
  template <Element T>
  Operand(const Static<T>& number, SourceLine where = SourceLine()) : Operand(*number, where) {}
  Operand(const Dim& size, SourceLine where = SourceLine())
      : tensor_(size, where), size_(size), where_(where) {}

 private:
  friend detail::Access;

  Tensor tensor_;
  std::optional<Dim> size_;
  SourceLine where_;
};

/// Borrows the caller's memory without copying it. `strides` are in elements, may be negative or
/// zero, and default to row-major. `deleter` runs once nothing uses the memory; if `from_blob`
/// throws, it does not run.
JIT_API Tensor from_blob(void* pointer, DType dtype, const Shape& shape,
                         const std::vector<std::int64_t>& strides = {},
                         Device device = Device::cpu(), std::function<void(void*)> deleter = {},
                         SourceLine where = SourceLine());

/// The same for memory that `call_into` must refuse to write.
JIT_API Tensor from_blob(const void* pointer, DType dtype, const Shape& shape,
                         const std::vector<std::int64_t>& strides = {},
                         Device device = Device::cpu(), std::function<void(void*)> deleter = {},
                         SourceLine where = SourceLine());

}  // namespace jit
