// Getting values into and out of tensors, and what a tensor says about itself.

#include <algorithm>

#include "base/errors.h"
#include "base/float_mode.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "runtime/backend.h"
#include "runtime/os/os.h"

namespace jit {
namespace detail {

const runtime::Array& array_of(const Tensor& tensor) {
  if (const auto* array = Access::get<runtime::Array>(tensor)) return *array;
  if (const auto* traced = Access::get<Traced>(tensor)) {
    Trace::owning(traced->trace, "tensor", traced->origin);
    fail(
        "a tensor has no value during tracing; use jit::where to choose by a value, or pass a "
        "jit::Static to branch");
  }
  if (Access::get<Spec>(tensor) != nullptr)
    fail("a jit::Spec has no value, and is only for compile()");
  fail("the tensor is empty: it was donated, moved from, or never assigned");
}

const runtime::Array* as_number(const Tensor& tensor) {
  const auto* array = Access::get<runtime::Array>(tensor);
  return array != nullptr && array->is_number() ? array : nullptr;
}

SourceLine origin_of(const Tensor& tensor) {
  const auto* traced = Access::get<Traced>(tensor);
  return traced != nullptr ? traced->origin : SourceLine(nullptr);
}

Device creation_device(std::optional<Device> wanted) {
  Trace* trace = Trace::current();
  if (trace != nullptr && trace->is_ahead()) return Device::cpu();
  if (wanted) return *wanted;
  return trace != nullptr ? trace->device() : default_device();
}

Tensor copy_from_host(DType dtype, const void* values, std::size_t count, const Shape& shape,
                      std::optional<Device> device, SourceLine where) {
  return located("tensor", where, [&] {
    const runtime::Extents extents = extents_of(shape, where);
    const std::size_t bytes = runtime::checked_bytes(dtype, extents);
    if (bytes != count * itemsize(dtype)) {
      fail("{} needs {} values, got {}", runtime::describe(dtype, extents), bytes / itemsize(dtype),
           count);
    }
    auto array =
        runtime::Array::allocate(runtime::backend_for(creation_device(device)), dtype, extents);
    array.storage->backend().upload(array.data, values, bytes);
    return Access::make(std::move(array));
  });
}

}  // namespace detail

namespace {

using detail::Access;
using detail::array_of;
using detail::Trace;
using detail::Traced;
using runtime::Array;

const Array& stored(const Tensor& tensor) {
  const Array& array = array_of(tensor);
  if (array.is_number()) fail("a number has no memory; jit::asarray makes a tensor of it");
  return array;
}

/// Null unless the tensor is traced. Fails if it has escaped.
const Traced* traced(const Tensor& tensor) {
  const auto* state = Access::get<Traced>(tensor);
  if (state != nullptr) Trace::owning(state->trace, "tensor", state->origin);
  return state;
}

void download(const Array& array, void* out) {
  const Array dense = array.is_dense() ? array : detail::dense_copy(array);
  dense.storage->backend().download(out, dense.data, dense.dense_bytes());
  array.storage->backend().check_indices(array);
}

Tensor borrow(void* pointer, DType dtype, const Shape& shape, const runtime::Extents& strides,
              Device device, std::function<void(void*)> deleter, bool is_writable,
              SourceLine where) {
  return located("from_blob", where, [&] {
    Array array{dtype, detail::extents_of(shape, where)};
    const bool is_empty = runtime::checked_bytes(dtype, array.shape) == 0;
    if (pointer == nullptr && !is_empty) fail("the pointer is null");
    if (!strides.empty()) {
      if (strides.size() != shape.size())
        fail("{} strides for {} axes", strides.size(), shape.size());
      array.set_strides(strides);
      std::int64_t reach = 0;  // only to see that it does not overflow
      for (std::size_t axis = 0; axis < array.strides.size(); ++axis) {
        const std::int64_t step =
            checked_multiply(array.strides[axis], array.strides[axis] < 0 ? -8 : 8);
        reach = checked_add(reach, checked_multiply(step, array.shape[axis]));
      }
    }
    std::shared_ptr<runtime::Backend> backend = runtime::backend_for(device);
    if (!is_empty) backend->check_borrowed(pointer, dtype);
    array.storage = std::make_shared<runtime::Storage>(std::move(backend), pointer,
                                                       std::move(deleter), is_writable);
    array.data = static_cast<std::byte*>(pointer);
    return Access::make(std::move(array));
  });
}

}  // namespace

Tensor::Tensor(DType dtype, const void* number) {
  const DefaultFloatMode mode;
  // Few dtypes, so that `1` and `size_t{1}` are one signature.
  const Scalar value = Scalar::load(dtype, number);
  const bool keeps_dtype = dtype == bool_ || (dtype == uint64 && value.as_int64() < 0);
  *this = Access::make(
      Array::of_number(keeps_dtype ? value : value.cast(is_float(dtype) ? float64 : int64)));
}

DType Tensor::dtype(SourceLine where) const {
  return located("dtype", where, [&] {
    if (const Traced* state = traced(*this))
      return detail::firm_dtype(state->dtype, state->is_weak);
    return detail::firm_dtype(array_of(*this).dtype, array_of(*this).is_number());
  });
}

Shape Tensor::shape(SourceLine where) const {
  Shape shape;
  for (const Size& size : located("shape", where, [&] { return detail::shape_of(*this); })) {
    shape.push_back(detail::dim_of(size, where));
  }
  return shape;
}

int Tensor::ndim(SourceLine where) const { return static_cast<int>(shape(where).size()); }

Dim Tensor::size(SourceLine where) const {
  return located("size", where,
                 [&] { return detail::dim_of(product(detail::shape_of(*this)), where); });
}

Device Tensor::device(SourceLine where) const {
  return located("device", where, [&] {
    if (traced(*this) == nullptr && !array_of(*this).is_number()) return array_of(*this).device();
    return Trace::current() != nullptr ? Trace::current()->device() : default_device();
  });
}

void* Tensor::data(SourceLine where) const {
  return located("data", where, [&] { return stored(*this).data; });
}

std::vector<std::int64_t> Tensor::strides(SourceLine where) const {
  return located("strides", where, [&] { return array_of(*this).all_strides(); });
}

Tensor Tensor::wait(SourceLine where) const {
  located("wait", where, [&] {
    const Array& array = array_of(*this);
    if (array.is_number()) return;
    array.storage->backend().wait();
    array.storage->backend().check_indices(array);
  });
  return *this;
}

std::size_t Tensor::readable_size(SourceLine where) const {
  return located("to_vector", where, [&] {
    const std::size_t count = array_of(*this).element_count();
    if (count > os::usable_memory() / itemsize(array_of(*this).dtype))
      fail("out of memory: cannot allocate {} elements on the host", count);
    return count;
  });
}

void Tensor::read(const char* op, DType dtype, void* out, std::size_t count,
                  SourceLine where) const {
  const DefaultFloatMode mode;
  located(op, where, [&] {
    const Array& array = array_of(*this);
    if (static_cast<std::size_t>(array.element_count()) != count) {
      fail("needs one element, but the tensor is {}", runtime::describe(array.dtype, array.shape));
    }
    if (array.is_number()) return array.number().cast(dtype).store(out);
    if (array.dtype == dtype && dtype != bool_) return download(array, out);

    std::vector<std::byte> bytes(array.dense_bytes());
    download(array, bytes.data());
    for (std::size_t i = 0; i < count; ++i) {
      const Scalar element = Scalar::load(array.dtype, &bytes[i * itemsize(array.dtype)]);
      element.cast(dtype).store(static_cast<std::byte*>(out) + i * itemsize(dtype));
    }
  });
}

Tensor::operator bool() const {
  bool value = false;
  read("bool", bool_, &value, 1, detail::origin_of(*this));
  return value;
}

Tensor Tensor::astype(DType dtype, SourceLine where) const {
  return jit::astype({*this, where}, dtype);
}

Tensor Tensor::copy(SourceLine where) const {
  return located("copy", where, [&] {
    if (traced(*this) != nullptr || array_of(*this).is_number()) return asarray({*this, where});
    return Access::make(detail::dense_copy(array_of(*this)));
  });
}

Tensor Tensor::to(Device device, SourceLine where) const {
  return located("to", where, [&] {
    if (traced(*this) != nullptr) {
      Trace::current()->require_device(device);
      return *this;
    }
    const Array& array = array_of(*this);
    if (array.is_number()) return asarray({*this, where}, {}, device);
    device = detail::creation_device(device);
    if (array.device() == device) return *this;
    runtime::backend_for(device);  // fails before anything is copied

    // Between two GPUs the data passes through the host.
    Array host = array;
    if (!array.device().is_cpu() || !array.is_dense()) {
      host = Array::allocate(runtime::backend_for(Device::cpu()), array.dtype, array.shape);
      download(array, host.data);
    }
    if (device.is_cpu()) return Access::make(std::move(host));
    return detail::copy_from_host(host.dtype, host.data, host.element_count(), host.shape, device,
                                  where);
  });
}

Tensor from_blob(void* pointer, DType dtype, const Shape& shape,
                 const std::vector<std::int64_t>& strides, Device device,
                 std::function<void(void*)> deleter, SourceLine where) {
  return borrow(pointer, dtype, shape, strides, device, std::move(deleter), true, where);
}

Tensor from_blob(const void* pointer, DType dtype, const Shape& shape,
                 const std::vector<std::int64_t>& strides, Device device,
                 std::function<void(void*)> deleter, SourceLine where) {
  return borrow(const_cast<void*>(pointer), dtype, shape, strides, device, std::move(deleter),
                false, where);
}

Spec::operator Tensor() const { return Access::make(*this); }

}  // namespace jit
