#pragma once

#include <nanobind/stl/string.h>

#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <jit/jit.h>

#include "frontends/python/interpreter.h"

// Python's values as the library's, and back. All of it needs the GIL.

namespace jit::python {

/// A DType as a Python object. There is one of each, so `is` works.
struct DTypeObject {
  DType value;
};

std::optional<DType> dtype_named(std::string_view name);

/// Null unless the object is a Tensor.
Tensor* as_tensor(nb::handle object);
/// A Python bool, int or float, or a symbolic size, as a weakly typed number.
std::optional<Tensor> as_number(nb::handle object, SourceLine where);

[[noreturn]] void throw_type_error(const std::string& message);
/// "list"
std::string describe_type(nb::handle object);

/// What converting one argument needs to know of its call.
struct Site {
  std::string_view op;
  SourceLine where = caller_line();
  /// All arguments. A NumPy array goes to the device of the tensors among them.
  nb::handle arguments{};

  /// Raises TypeError.
  [[noreturn]] void expected(std::string_view what, nb::handle got) const;
};

/// Empty unless the object is a tensor, a number, a size, a Spec or a foreign array.
std::optional<Tensor> try_tensor(nb::handle object, const Site& site);
/// The same for each of `objects`, up to the first that is none of these.
std::vector<Tensor> try_tensors(std::span<const nb::object> objects, SourceLine where);

// Overloads of `convert` say how each parameter type is read; `from_python` calls them.
template <class T>
struct As {};

Tensor convert(As<Tensor>, nb::handle object, const Site& site);
Operand convert(As<Operand>, nb::handle object, const Site& site);
DType convert(As<DType>, nb::handle object, const Site& site);
/// A Device, or its name.
Device convert(As<Device>, nb::handle object, const Site& site);
Target convert(As<Target>, nb::handle object, const Site& site);
Stage convert(As<Stage>, nb::handle object, const Site& site);
Dim convert(As<Dim>, nb::handle object, const Site& site);
Shape convert(As<Shape>, nb::handle object, const Site& site);
detail::Dims convert(As<detail::Dims>, nb::handle object, const Site& site);
Axes convert(As<Axes>, nb::handle object, const Site& site);
Index convert(As<Index>, nb::handle object, const Site& site);
/// A dict of the members.
Options convert(As<Options>, nb::handle object, const Site& site);
bool convert(As<bool>, nb::handle object, const Site& site);
std::int64_t convert(As<std::int64_t>, nb::handle object, const Site& site);
double convert(As<double>, nb::handle object, const Site& site);
/// A str, or a path.
std::string convert(As<std::string>, nb::handle object, const Site& site);

/// Whether it is a tuple, a list, a range, or a NumPy array with axes.
bool has_items(nb::handle object);
nb::tuple items_of(nb::handle object, const Site& site);

template <class T>
T from_python(nb::handle object, const Site& site) {
  return convert(As<T>(), object, site);
}

template <class T>
detail::Strict<T> convert(As<detail::Strict<T>>, nb::handle object, const Site& site) {
  return from_python<T>(object, site);
}

template <class T>
std::optional<T> convert(As<std::optional<T>>, nb::handle object, const Site& site) {
  if (object.is_none()) return std::nullopt;
  return from_python<T>(object, site);
}

template <class T>
std::vector<T> convert(As<std::vector<T>>, nb::handle object, const Site& site) {
  const nb::tuple items = items_of(object, site);
  std::vector<T> values;
  values.reserve(items.size());
  for (const nb::handle item : items) values.push_back(from_python<T>(item, site));
  return values;
}

template <class A, class B>
std::pair<A, B> convert(As<std::pair<A, B>>, nb::handle object, const Site& site) {
  const nb::tuple items = items_of(object, site);
  if (items.size() != 2) site.expected("just two items", object);
  return {from_python<A>(items[0], site), from_python<B>(items[1], site)};
}

nb::object to_python(Tensor tensor);
nb::object to_python(DType dtype);
nb::object to_python(Device device);
/// An int, unless it is symbolic.
nb::object to_python(const Dim& size);
nb::object to_python(const std::string& text);
template <Element T>
nb::object to_python(T number) {
  return nb::cast(number);
}

template <class A, class B>
nb::object to_python(const std::pair<A, B>& pair) {
  return nb::make_tuple(to_python(pair.first), to_python(pair.second));
}

/// A tuple.
template <class T>
nb::object to_python(const std::vector<T>& values) {
  nb::list items;
  for (const T& value : values) items.append(to_python(value));
  return nb::tuple(items);
}

template <class T>
std::string printed(const T& value) {
  std::ostringstream text;
  text << value;
  return std::move(text).str();
}

/// Makes the classes that the above need. Tensor and Dim get their methods in `bind_tensor`.
void bind_value_types(nb::module_& module);

}  // namespace jit::python
