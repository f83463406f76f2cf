#include "runtime/array.h"

#include <numeric>

#include <fmt/format.h>

#include "base/errors.h"
#include "base/size.h"
#include "runtime/backend.h"

namespace jit::runtime {

Storage::Storage(std::shared_ptr<Backend> backend, std::size_t bytes)
    : backend_(std::move(backend)), address_(backend_->allocate(bytes)), bytes_(bytes) {}

Storage::Storage(std::shared_ptr<Backend> backend, void* address,
                 std::function<void(void*)> deleter, bool is_writable)
    : backend_(std::move(backend)),
      address_(address),
      deleter_(std::move(deleter)),
      is_borrowed_(true),
      is_writable_(is_writable) {}

Storage::~Storage() {
  if (!is_borrowed_) {
    backend_->pool().release(address_, bytes_);
  } else if (deleter_) {
    backend_->drain();  // a kernel may still be reading it
    deleter_(address_);
  }
}

Array Array::allocate(std::shared_ptr<Backend> backend, DType dtype, Extents shape) {
  auto storage = std::make_shared<Storage>(std::move(backend), checked_bytes(dtype, shape));
  std::byte* data = storage->address();
  return {dtype, std::move(shape), {}, std::move(storage), data};
}

Array Array::of_number(Scalar number) {
  return {.dtype = number.dtype(), .number_bits = number.bits()};
}

Device Array::device() const { return storage->backend().device(); }

Extents Array::all_strides() const {
  if (!is_dense()) return strides;
  Extents dense(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) dense[axis - 1] = dense[axis] * shape[axis];
  return dense;
}

void Array::set_strides(Extents element_strides) {
  strides.clear();
  if (element_count() == 0) return;
  const Extents dense = all_strides();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) element_strides[axis] = dense[axis];  // it is never applied
  }
  if (element_strides != dense) strides = std::move(element_strides);
}

std::int64_t Array::element_count() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::pair<std::uintptr_t, std::uintptr_t> Array::byte_range() const {
  const auto item = static_cast<std::int64_t>(itemsize(dtype));
  auto low = reinterpret_cast<std::uintptr_t>(data);
  if (is_dense()) return {low, low + dense_bytes()};
  std::uintptr_t high = low + item;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t reach = (shape[axis] - 1) * strides[axis] * item;
    (reach < 0 ? low : high) += reach;
  }
  return {low, high};
}

std::size_t checked_bytes(DType dtype, std::span<const std::int64_t> shape) {
  if (shape.size() > kMaxRank) fail("a tensor has at most {} axes, got {}", kMaxRank, shape.size());
  // Strides must not overflow either, so an empty axis excuses nothing, and nor does a narrow
  // dtype.
  std::int64_t widest = 8;
  std::size_t bytes = itemsize(dtype);
  for (const std::int64_t size : shape) {
    if (size < 0) fail("{} has a negative size", describe(dtype, shape));
    if (__builtin_mul_overflow(widest, std::max<std::int64_t>(size, 1), &widest)) {
      fail("the size of {} overflows 64 bits", describe(dtype, shape));
    }
    bytes *= size;
  }
  return bytes;
}

std::string describe(DType dtype, std::span<const std::int64_t> shape) {
  return fmt::format("{}[{}]", dtype, fmt::join(shape, ", "));
}

}  // namespace jit::runtime
