// The functions and methods by which arrays come in and go out.

#include "frontends/python/interop/interop.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "frontends/cpp/tools.h"
#include "frontends/python/convert.h"
#include "frontends/python/interop/buffer.h"
#include "frontends/python/interop/dlpack.h"
#include "frontends/python/interop/foreign.h"
#include "frontends/python/interop/nested.h"
#include "frontends/python/interop/region.h"

namespace jit::python {
using namespace nb::literals;
namespace {

/// Empty if `copy` forbids a copy that is needed.
std::optional<Tensor> share_or_copy(const Borrowed& source, std::optional<DType> dtype,
                                    std::optional<Device> device, std::optional<bool> copy,
                                    SourceLine where) {
  const WithoutGil released;
  const Tensor& tensor = source.tensor;
  const bool is_new = source.is_copy || (device && *device != tensor.device(where)) ||
                      (dtype && *dtype != tensor.dtype(where));
  if (copy == false && is_new) return std::nullopt;
  const Tensor result = asarray({tensor, where}, dtype, device);
  return copy == true && !is_new ? result.copy(where) : result;
}

std::optional<Borrowed> array_in(nb::handle object, SourceLine where) {
  if (const Tensor* tensor = as_tensor(object)) return Borrowed{*tensor};
  return borrow(object, where);
}

nb::object as_array(nb::handle object, nb::handle dtype_object, nb::handle device_object,
                    std::optional<bool> copy) {
  const Site site{"asarray"};
  const auto dtype = from_python<std::optional<DType>>(dtype_object, site);
  auto device = from_python<std::optional<Device>>(device_object, site);

  std::optional<Borrowed> source = array_in(object, site.where);
  if (!source && !object.is_type() && !nb::isinstance<Dim>(object) &&
      nb::hasattr(object, "__array__"))
    source = borrow(object.attr("__array__")(), site.where);
  if (source) {
    if (source->is_placeless && !device && copy != false) device = new_tensors_device(site.where);
    if (const auto result = share_or_copy(*source, dtype, device, copy, site.where))
      return to_python(*result);
  }
  if (copy == false) throw nb::value_error("asarray: copy=False, but this takes a copy");

  if (is_nested(object)) return to_python(from_nested(object, dtype, device, site));
  if (PyRange_Check(object.ptr()))
    return to_python(from_nested(nb::tuple(object), dtype, device, site));
  const std::optional<Tensor> number = as_number(object, site.where);
  if (!number) site.expected("an array, a number or nested lists", object);
  check_fits(object, dtype, site.where);
  return to_python(without_gil([&] { return asarray({*number, site.where}, dtype, device); }));
}

nb::object from_dlpack(nb::handle object, nb::handle device_object, std::optional<bool> copy) {
  const Site site{"from_dlpack"};
  const auto device = from_python<std::optional<Device>>(device_object, site);
  const std::optional<Borrowed> source = array_in(object, site.where);
  if (!source) site.expected("an array with __dlpack__", object);
  const std::optional<Tensor> result = share_or_copy(*source, {}, device, copy, site.where);
  if (!result) throw nb::buffer_error("from_dlpack: copy=False, but this takes a copy");
  return to_python(*result);
}

/// A number has no memory to lend until it is a tensor.
Tensor stored(const Tensor& tensor, SourceLine where) {
  return tools::is_number(tensor) ? without_gil([&] { return asarray({tensor, where}); }) : tensor;
}

/// By value, since another thread may donate the tensor while this one waits.
nb::object as_numpy(Tensor tensor, nb::handle dtype, std::optional<bool> copy) {
  const SourceLine where = caller_line();
  tensor = stored(tensor, where);
  const Tensor host = without_gil([&] {
    tensor.data(where);  // a traced tensor says why it has none
    if (copy == false && tensor.device(where).is_cuda())
      throw nb::value_error("__array__: copy=False, but the tensor is on a GPU");
    return tensor.to(Device::cpu(), where);
  });
  nb::object array = to_numpy(host, where);
  if (dtype.is_none() && copy != true) return array;
  nb::object result = array.attr("astype")(
      dtype.is_none() ? array.attr("dtype") : nb::borrow(dtype), "copy"_a = copy == true);
  if (copy == false && !result.is(array))
    throw nb::value_error("__array__: copy=False, but the tensor has another dtype");
  return result;
}

nb::object as_capsule(Tensor self, std::optional<std::intptr_t> stream,
                      std::optional<std::pair<int, int>> max_version,
                      std::optional<dlpack::Place> dl_device, std::optional<bool> copy) {
  const SourceLine where = caller_line();
  return dlpack::lend(stored(self, where), {stream, max_version, dl_device, copy}, where);
}

}  // namespace

void bind_interop(nb::module_& module, nb::handle tensor_type) {
  Loan::watch_interpreter();
  bind_region(module);
  module.def("asarray", as_array, "obj"_a.none(), "dtype"_a = nb::none(), nb::kw_only(),
             "device"_a = nb::none(), "copy"_a = nb::none(),
             "A tensor from an array, a number or nested lists. It shares an array's memory "
             "unless `copy` is true or `dtype` or `device` differs.");
  module.def("check_fits", [](nb::handle value, nb::handle dtype) {
    const Site site{"full"};
    check_fits(value, from_python<DType>(dtype, site), site.where);
  });
  module.def("from_dlpack", from_dlpack, "x"_a.none(), nb::kw_only(), "device"_a = nb::none(),
             "copy"_a = nb::none(),
             "A tensor that shares the memory of another library's array, on that array's device.");

  nb::borrow<nb::class_<Tensor>>(tensor_type)
      .def("__dlpack__", as_capsule, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           "A DLPack capsule. On CUDA, `stream` is made to wait for the tensor.")
      .def("__dlpack_device__",
           [](const Tensor& self) { return dlpack::place_of(self.device(caller_line())); })
      .def("__array__", as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def(
          "numpy", [](const Tensor& self) { return as_numpy(self, nb::none(), {}); },
          "A read-only NumPy array, which on the CPU shares the tensor's memory.");
}

}  // namespace jit::python
