// Reading Python's values as the library's.

#include "frontends/python/convert.h"

#include <algorithm>
#include <array>
#include <limits>

#include "frontends/cpp/tools.h"
#include "frontends/python/interop/buffer.h"
#include "frontends/python/interop/interop.h"

namespace jit::python {
namespace {

// In the order of the enum.
constexpr std::array<std::string_view, 6> kStageNames{"traced", "optimized", "fused",
                                                      "plan",   "source",    "assembly"};

bool is_sequence(nb::handle object) {
  return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr()) || PyRange_Check(object.ptr());
}

/// Empty unless the object is one of NumPy's dtypes or scalar types.
std::string numpy_dtype_name(nb::handle object) {
  const nb::handle numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  if (!numpy.is_valid()) return "";
  const nb::object dtype = numpy.attr("dtype");
  const bool is_scalar_type =
      object.is_type() && PyObject_IsSubclass(object.ptr(), numpy.attr("generic").ptr()) == 1;
  if (!is_scalar_type && PyObject_IsInstance(object.ptr(), dtype.ptr()) != 1) return "";
  return nb::cast<std::string>(dtype(object).attr("name"));
}

/// Nothing for a number, nor inside a trace, which knows its own.
std::optional<Device> device_of(const Tensor& tensor, SourceLine where) {
  return tools::has_memory(tensor) ? std::optional(tensor.device(where)) : std::nullopt;
}

/// That of the first tensor among `objects`, or in a sequence among them.
std::optional<Device> device_among(nb::handle objects, SourceLine where, int depth = 2) {
  if (!objects.is_valid()) return std::nullopt;
  if (const Tensor* tensor = as_tensor(objects)) return device_of(*tensor, where);
  if (depth == 0 || !is_sequence(objects)) return std::nullopt;
  for (const nb::handle item : objects) {
    if (const std::optional<Device> device = device_among(item, where, depth - 1)) return device;
  }
  return std::nullopt;
}

std::optional<Borrowed> try_unplaced(nb::handle object, SourceLine where) {
  if (const Tensor* tensor = as_tensor(object)) return Borrowed{*tensor};
  if (std::optional<Tensor> number = as_number(object, where)) return Borrowed{std::move(*number)};
  if (nb::isinstance<Spec>(object)) return Borrowed{*nb::inst_ptr<Spec>(object)};
  return borrow(object, where);
}

Tensor integer_number(nb::handle object) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return value;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_SetString(PyExc_OverflowError, "an integer does not fit in 64 bits; make it a float");
  throw nb::python_error();
}

/// An end beyond 64 bits is as far as any.
std::optional<Dim> slice_end(nb::handle object, const Site& site) {
  if (PyLong_CheckExact(object.ptr())) return Dim(PyNumber_AsSsize_t(object.ptr(), {}), site.where);
  return from_python<std::optional<Dim>>(object, site);
}

int narrow(std::int64_t value) {
  using Limits = std::numeric_limits<int>;
  return static_cast<int>(std::clamp<std::int64_t>(value, Limits::min(), Limits::max()));
}

}  // namespace

std::optional<Tensor> as_number(nb::handle object, SourceLine where) {
  PyObject* const raw = object.ptr();
  if (PyFloat_CheckExact(raw) || (PyFloat_Check(raw) && !is_numpy(object)))  // np.float64 is one
    return PyFloat_AS_DOUBLE(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return integer_number(object);
  if (nb::isinstance<Dim>(object)) return Tensor(nb::cast<Dim>(object), where);
  return std::nullopt;
}

void throw_type_error(const std::string& message) { throw nb::type_error(message.c_str()); }

std::string describe_type(nb::handle object) { return nb::inst_name(object).c_str(); }

void Site::expected(std::string_view what, nb::handle got) const {
  throw_type_error(std::string(op) + ": expected " + std::string(what) + ", got " +
                   describe_type(got));
}

std::optional<Tensor> try_tensor(nb::handle object, const Site& site) {
  std::optional<Borrowed> found = try_unplaced(object, site.where);
  if (!found) return std::nullopt;
  if (!found->is_placeless) return std::move(found->tensor);
  return place(found->tensor, device_among(site.arguments, site.where), site.where);
}

std::vector<Tensor> try_tensors(std::span<const nb::object> objects, SourceLine where) {
  std::vector<Tensor> tensors;
  std::vector<std::size_t> placeless;
  std::optional<std::size_t> placed;
  tensors.reserve(objects.size());
  for (const nb::object& object : objects) {
    std::optional<Borrowed> found = try_unplaced(object, where);
    if (!found) return tensors;
    if (found->is_placeless) {
      placeless.push_back(tensors.size());
    } else if (!placed && tools::has_memory(found->tensor)) {
      placed = tensors.size();
    }
    tensors.push_back(std::move(found->tensor));
  }
  for (const std::size_t i : placeless)
    tensors[i] =
        place(tensors[i], placed ? device_of(tensors[*placed], where) : std::nullopt, where);
  return tensors;
}

bool has_items(nb::handle object) {
  return is_sequence(object) || (is_numpy(object) && nb::cast<int>(object.attr("ndim")) > 0);
}

nb::tuple items_of(nb::handle object, const Site& site) {
  if (!has_items(object)) site.expected("a tuple or a list", object);
  return nb::tuple(object);
}

Tensor convert(As<Tensor>, nb::handle object, const Site& site) {
  if (std::optional<Tensor> tensor = try_tensor(object, site)) return std::move(*tensor);
  site.expected("a tensor, an array or a number", object);
}

Operand convert(As<Operand>, nb::handle object, const Site& site) {
  if (nb::isinstance<Dim>(object)) return {nb::cast<Dim>(object), site.where};
  return {from_python<Tensor>(object, site), site.where};
}

DType convert(As<DType>, nb::handle object, const Site& site) {
  if (nb::isinstance<DTypeObject>(object)) return nb::cast<DTypeObject>(object).value;
  const std::string name = numpy_dtype_name(object);
  if (const std::optional<DType> dtype = dtype_named(name)) return *dtype;
  if (!name.empty()) throw_type_error(std::string(site.op) + ": fusejit has no dtype " + name);
  site.expected("a dtype such as fj.float32", object);
}

Device convert(As<Device>, nb::handle object, const Site& site) {
  if (nb::isinstance<Device>(object)) return nb::cast<Device>(object);
  if (!nb::isinstance<nb::str>(object)) site.expected("a Device or its name", object);
  return Device::parse(from_python<std::string>(object, site));
}

Target convert(As<Target>, nb::handle object, const Site& site) {
  if (nb::isinstance<nb::str>(object)) {
    const auto name = from_python<std::string>(object, site);
    if (!name.starts_with("cuda")) return name;
  }
  const auto device = from_python<std::optional<Device>>(object, site);
  return without_gil([&] { return Target(device ? *device : default_device()); });
}

Stage convert(As<Stage>, nb::handle object, const Site& site) {
  const auto name = from_python<std::string>(object, site);
  const auto found = std::ranges::find(kStageNames, name);
  if (found != kStageNames.end()) return static_cast<Stage>(found - kStageNames.begin());
  std::string message = std::string(site.op) + ": there is no stage \"" + name + "\"; choose from";
  for (const std::string_view stage : kStageNames) message.append(" ").append(stage);
  throw Error(message);
}

Dim convert(As<Dim>, nb::handle object, const Site& site) {
  if (nb::isinstance<Dim>(object)) return nb::cast<Dim>(object);
  return {from_python<std::int64_t>(object, site), site.where};
}

Shape convert(As<Shape>, nb::handle object, const Site& site) {
  return from_python<detail::Dims>(object, site).values;
}

detail::Dims convert(As<detail::Dims>, nb::handle object, const Site& site) {
  if (has_items(object)) return from_python<std::vector<Dim>>(object, site);
  return from_python<Dim>(object, site);
}

Axes convert(As<Axes>, nb::handle object, const Site& site) {
  if (object.is_none()) return {};
  if (has_items(object)) return from_python<std::vector<std::int64_t>>(object, site);
  return from_python<std::int64_t>(object, site);
}

Index convert(As<Index>, nb::handle object, const Site& site) {
  if (object.is_none()) return {newaxis, site.where};
  if (object.is(Py_Ellipsis)) return {ellipsis, site.where};
  if (!PySlice_Check(object.ptr())) return {from_python<Dim>(object, site), site.where};
  const auto* slice = reinterpret_cast<PySliceObject*>(object.ptr());
  const Dim step = slice_end(slice->step, site).value_or(1);
  return {
      Slice{slice_end(slice->start, site), slice_end(slice->stop, site), step.value(site.where)},
      site.where};
}

Options convert(As<Options>, nb::handle object, const Site& site) {
  Options options{.name = from_python<std::string>(object["name"], site),
                  .fast_math = from_python<bool>(object["fast_math"], site),
                  .fuse = from_python<bool>(object["fuse"], site),
                  .tf32 = from_python<bool>(object["tf32"], site)};
  const auto integer = [&](nb::handle item) {
    return narrow(from_python<std::int64_t>(item, site));
  };
  for (const nb::handle argument : object["donate"]) options.donate.push_back(integer(argument));
  for (const nb::handle axis : object["symbolic_axes"]) {
    options.symbolic_axes.push_back(
        {integer(axis[0]), integer(axis[1]), from_python<std::string>(axis[2], site)});
  }
  return options;
}

bool convert(As<bool>, nb::handle object, const Site& site) {
  if (!PyBool_Check(object.ptr())) site.expected("True or False", object);
  return object.is(Py_True);
}

std::int64_t convert(As<std::int64_t>, nb::handle object, const Site& site) {
  if (PyBool_Check(object.ptr()) || PyIndex_Check(object.ptr()) == 0)
    site.expected("an integer", object);
  if (const Tensor* tensor = as_tensor(object); tensor != nullptr && tensor->ndim(site.where) > 0)
    site.expected("one integer", object);
  const std::int64_t value = PyNumber_AsSsize_t(object.ptr(), PyExc_OverflowError);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

double convert(As<double>, nb::handle object, const Site& site) {
  if (PyNumber_Check(object.ptr()) == 0) site.expected("a number", object);
  const double value = PyFloat_AsDouble(object.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

std::string convert(As<std::string>, nb::handle object, const Site& site) {
  if (!nb::isinstance<nb::str>(object) && !nb::hasattr(object, "__fspath__"))
    site.expected("a string", object);
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(object.ptr(), static_cast<void*>(&encoded)) == 0)
    throw nb::python_error();
  return nb::steal<nb::bytes>(encoded).c_str();
}

}  // namespace jit::python
