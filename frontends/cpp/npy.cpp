#include <algorithm>

#include "base/errors.h"
#include "frontends/cpp/npy_header.h"
#include "frontends/cpp/op.h"
#include "runtime/os/os.h"

namespace jit {
namespace {

Tensor decode(std::string& file, std::optional<Device> device, SourceLine where) {
  std::string_view data = file;
  const auto [dtype, shape, is_big_endian, is_fortran_order] = detail::take_npy_header(data);
  const std::size_t bytes = runtime::checked_bytes(dtype, shape);
  // NumPy too reads only the first array of a file that several were saved to.
  if (data.size() < bytes ||
      (data.size() > bytes && !data.substr(bytes).starts_with("\x93NUMPY"))) {
    fail("{} needs {} bytes of data, but it has {}", runtime::describe(dtype, shape), bytes,
         data.size());
  }

  char* first = file.data() + (file.size() - data.size());
  for (std::size_t at = 0; is_big_endian && at < bytes; at += itemsize(dtype)) {
    std::reverse(first + at, first + at + itemsize(dtype));
  }
  if (!is_fortran_order)
    return detail::copy_from_host(dtype, first, bytes / itemsize(dtype), shape, device, where);

  runtime::Extents strides;
  for (std::int64_t stride = 1; const std::int64_t size : shape)
    strides.push_back(std::exchange(stride, stride * size));
  return from_blob(first, dtype, shape, strides)
      .copy(where)
      .to(detail::creation_device(device), where);
}

}  // namespace

Tensor load_npy(const std::string& path, std::optional<Device> device, SourceLine where) {
  return located("load_npy", where, [&] {
    std::string file = os::read_file(path);
    device = detail::creation_device(device);
    try {
      return decode(file, device, where);
    } catch (const Failure& failure) {
      fail("{}: {}", path, failure.what());
    }
  });
}

void save_npy(const std::string& path, const Tensor& tensor, SourceLine where) {
  located("save_npy", where, [&] {
    const std::string header =
        detail::make_npy_header(tensor.dtype(where), detail::array_of(tensor).shape);
    runtime::Array host = detail::array_of(tensor.to(Device::cpu(), where));
    if (!host.is_dense()) host = detail::dense_copy(host);
    os::replace_file(path,
                     {header, {reinterpret_cast<const char*>(host.data), host.dense_bytes()}});
  });
}

}  // namespace jit
