#include "numerics/transfer.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <numeric>

#include <jit/creation.h>
#include <jit/elementwise.h>
#include <jit/trace.h>

namespace jit::test {
namespace {

static_assert(std::endian::native == std::endian::little);

std::int64_t offset_of(const Ints& position, const Ints& strides) {
  return std::inner_product(position.begin(), position.end(), strides.begin(), std::int64_t{0});
}

Ints row_major(const Ints& shape) {
  Ints strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies());
  return strides;
}

Tensor host_number(const Array& x) {
  const Real value = x.values.at(0);
  if (is_float(x.dtype)) return static_cast<double>(value);
  if (x.dtype == bool_) return value != 0;
  if (x.dtype == uint64) return static_cast<std::uint64_t>(value);
  return static_cast<std::int64_t>(value);
}

}  // namespace

Tensor upload(const Array& x, const Layout& layout) {
  if (x.weak) return host_number(x);
  const Ints strides = layout.strides.empty() ? row_major(x.shape) : layout.strides;
  std::int64_t length = layout.offset + 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    length += std::max<std::int64_t>((x.shape[axis] - 1) * strides[axis], 0);
  }

  const int item = width_of(x.dtype) / 8;
  std::vector<std::uint8_t> bytes(length * item);
  auto value = x.values.begin();
  for_each_position(x.shape, [&](const Ints& at) {
    const std::uint64_t bits = encode(*value++, x.dtype);
    std::memcpy(&bytes.at((layout.offset + offset_of(at, strides)) * item), &bits, item);
  });

  const Tensor buffer = tensor(bytes).wait();
  return from_blob(static_cast<std::byte*>(buffer.data()) + layout.offset * item, x.dtype, x.shape,
                   strides, buffer.device(), [buffer](void*) {});
}

Tensors upload(const Arrays& arrays) {
  Tensors tensors;
  for (const Array& array : arrays) tensors.push_back(upload(array));
  return tensors;
}

Tensor literal(const Array& x) {
  return x.weak ? host_number(x) : asarray(host_number(x), x.dtype);
}

Tensor lined_up(const Tensors& scalars) {
  const Tensor position = arange(scalars.size(), int32);
  Tensor line = broadcast_to(scalars.at(0), {scalars.size()});
  for (std::size_t i = 1; i < scalars.size(); ++i) line = where(position == i, scalars[i], line);
  return line;
}

Array download(const Tensor& tensor) {
  const Tensor host = tensor.to(Device::cpu()).wait();
  const DType dtype = host.dtype();
  Ints shape;
  for (const Dim& size : host.shape()) shape.push_back(size.value());

  const Ints strides = host.strides();
  const auto* bytes = static_cast<const std::byte*>(host.data());
  const int item = width_of(dtype) / 8;
  return tabulate(dtype, shape, [&](const Ints& at) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes + offset_of(at, strides) * item, item);
    return decode(bits, dtype);
  });
}

Arrays download(const Tensors& tensors) {
  Arrays arrays;
  for (const Tensor& tensor : tensors) arrays.push_back(download(tensor));
  return arrays;
}

Arrays run(const Body& body, const Arrays& inputs, const Options& options) {
  return download(trace(body, options)(upload(inputs)));
}

}  // namespace jit::test
