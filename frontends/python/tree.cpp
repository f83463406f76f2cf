// Taking trees apart.

#include "frontends/python/tree.h"

#include "frontends/python/module.h"

namespace jit::python {
namespace {

constexpr int kDeepest = 100;

// The items of a class's description.
constexpr int kKind = 0;
constexpr int kSpelling = 1;
constexpr int kNames = 2;
constexpr int kStaticNames = 3;

std::string_view text_of(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

bool derives(nb::handle type, nb::handle base) {
  return PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type.ptr()),
                          reinterpret_cast<PyTypeObject*>(base.ptr())) != 0;
}

bool is_hashable(nb::handle object) {
  if (PyObject_Hash(object.ptr()) != -1) return true;
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
  PyErr_Clear();
  return false;
}

/// Keys that have no order keep their own.
nb::tuple sorted(const nb::tuple& keys) {
  const nb::list list(keys);
  if (PyList_Sort(list.ptr()) == 0) return nb::tuple(list);
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
  PyErr_Clear();
  return keys;
}

nb::object rebuild(const Forest& tree, nb::handle leaves) {
  std::vector<nb::object> objects;
  for (const nb::handle leaf : leaves) objects.push_back(nb::borrow(leaf));
  if (objects.size() != tree.leaves.size())
    throw nb::value_error("the leaves do not fill the tree");
  return tree.outline.fill(objects);
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  const Forest& tree = *nb::inst_ptr<Forest>(self);
  Py_VISIT(tree.known.ptr());
  for (const nb::object& leaf : tree.leaves) Py_VISIT(leaf.ptr());
  return tree.outline.traverse(visit, arg);
}

}  // namespace

void Forest::walk(nb::handle tree, int depth) {
  PyObject* const raw = tree.ptr();
  if (as_tensor(tree) != nullptr || PyFloat_CheckExact(raw) || PyLong_CheckExact(raw))
    return add_leaf(tree);
  if (tree.is_none() || PyBool_Check(raw) || PyUnicode_CheckExact(raw)) return add_constant(tree);
  if (++depth > kDeepest)
    throw Error("a tree is nested more than " + std::to_string(kDeepest) +
                " deep, or holds itself");
  if (PyTuple_CheckExact(raw)) return walk_sequence(nb::tuple(tree), Kind::tuple, depth);
  if (PyList_CheckExact(raw)) return walk_sequence(nb::tuple(tree), Kind::list, depth);
  if (PyDict_CheckExact(raw) || PyODict_CheckExact(raw)) return walk_dict(tree, depth);

  const nb::tuple description = describe(tree.type());
  switch (const auto kind = static_cast<Kind>(PyLong_AsLong(description[kKind].ptr()))) {
    case Kind::leaf: return add_leaf(tree);
    case Kind::constant: return add_constant(tree);
    default: walk_members(tree, kind, description, depth);
  }
  if (!is_static_) return;

  // A static object is passed as it is, so more than its fields can matter.
  const nb::object attributes = nb::getattr(tree, "__dict__", nb::none());
  if (!attributes.is_none()) walk(attributes, depth);
  if (is_hashable(tree)) spell_static_leaf(tree);
}

void Forest::walk_sequence(const nb::tuple& items, Kind kind, int depth) {
  outline.nodes_.push_back({kind, items.size()});
  structure += kind == Kind::tuple ? '(' : '[';
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) structure += ", ";
    walk(items[i], depth);
  }
  structure += kind == Kind::tuple ? ')' : ']';
}

void Forest::walk_dict(nb::handle dict, int depth) {
  const nb::tuple own(dict);
  const nb::tuple keys = order_ == DictOrder::sorted ? sorted(own) : own;
  outline.nodes_.push_back({Kind::dict, keys.size(), nb::make_tuple(dict.type(), own), keys});
  structure += PyDict_CheckExact(dict.ptr()) ? "{" : "OrderedDict{";
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (i > 0) structure += ", ";
    add_static(keys[i], depth);
    outline.nodes_.pop_back();  // the dict's node has the keys
    structure += ": ";
    walk(dict[keys[i]], depth);
  }
  structure += '}';
}

void Forest::walk_members(nb::handle object, Kind kind, const nb::tuple& description, int depth) {
  const auto names = nb::borrow<nb::tuple>(description[kNames]);
  outline.nodes_.push_back({kind, names.size(), nb::borrow(object.type()), names});
  structure.append(nb::borrow<nb::bytes>(description[kSpelling]).c_str()).append("(");
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i > 0) structure += ", ";
    const nb::object member = nb::getattr(object, names[i]);
    if (PySequence_Contains(description[kStaticNames].ptr(), names[i].ptr()) == 1) {
      add_static(member, depth);
    } else {
      walk(member, depth);
    }
  }
  structure += ')';
}

void Forest::add_leaf(nb::handle leaf) {
  if (is_static_) return spell_static_leaf(leaf);
  outline.nodes_.push_back({Kind::leaf});
  leaves.push_back(nb::borrow(leaf));
  structure += '_';
}

void Forest::add_constant(nb::handle value) {
  outline.nodes_.push_back({Kind::constant, 0, nb::borrow(value)});
  spell_static_leaf(value);
}

void Forest::add_static(nb::handle value, int depth) {
  const std::size_t nodes = outline.nodes_.size();
  const bool was_static = std::exchange(is_static_, true);
  walk(value, depth);
  is_static_ = was_static;
  outline.nodes_.erase(outline.nodes_.begin() + nodes, outline.nodes_.end());
  outline.nodes_.push_back({Kind::constant, 0, nb::borrow(value)});
}

void Forest::spell_static_leaf(nb::handle value) {
  PyObject* const raw = value.ptr();
  if (PyUnicode_CheckExact(raw)) return detail::spell(structure, text_of(value));
  if (value.is_none() || PyBool_Check(raw) || PyLong_CheckExact(raw) || PyFloat_CheckExact(raw)) {
    structure += text_of(nb::repr(value));
  } else if (nb::isinstance<Dim>(value)) {
    detail::spell(structure, from_python<std::int64_t>(value, {"size"}));
  } else if (!is_hashable(value)) {
    throw_type_error("a static value must be hashable, got " + describe_type(value));
  } else {
    // Equal numbers may differ in the sign of a zero.
    const nb::object text = PyNumber_Check(raw) != 0 ? nb::object(nb::repr(value)) : nb::none();
    const nb::tuple key = nb::make_tuple(value.type(), value, text);
    if (!known.contains(key)) known[key] = unique_spelling(value);
    // The brackets tell `abs` from "abs".
    structure.append("<").append(nb::borrow<nb::bytes>(known[key]).c_str()).append(">");
  }
}

/// Its name in quotes, with a number if another object has had that name.
nb::bytes Forest::unique_spelling(nb::handle object) {
  const nb::object name = nb::getattr(object, "__name__", nb::none());
  std::string text;
  detail::spell(text, text_of(nb::isinstance<nb::str>(name) ? name : nb::repr(object)));
  if (known.contains(nb::bytes(text.c_str()))) text += "#" + std::to_string(known.size());
  const nb::bytes spelling(text.c_str());
  known[spelling] = nb::none();
  return spelling;
}

nb::tuple Forest::describe(nb::handle type) {
  if (PyObject* found = PyDict_GetItem(known.ptr(), type.ptr()))
    return nb::borrow<nb::tuple>(found);
  Kind kind = Kind::leaf;
  nb::list names;
  nb::list static_names;
  if (derives(type, nb::module_::import_("enum").attr("Enum")) || type.is(nb::type<Device>()) ||
      type.is(nb::type<DTypeObject>())) {
    kind = Kind::constant;
  } else if (derives(type, nb::tuple().type()) && nb::hasattr(type, "_fields")) {
    kind = Kind::named_tuple;
    names.extend(type.attr("_fields"));
  } else if (nb::hasattr(type, "__dataclass_fields__")) {
    kind = Kind::dataclass;
    for (const nb::handle field : nb::module_::import_("dataclasses").attr("fields")(type)) {
      names.append(field.attr("name"));
      if (nb::bool_(field.attr("metadata").attr("get")("static")))
        static_names.append(field.attr("name"));
    }
  }
  const nb::tuple description =
      nb::make_tuple(static_cast<int>(kind), unique_spelling(type), nb::tuple(names), static_names);
  known[type] = description;
  return description;
}

std::vector<Tensor> Forest::tensors(const Site& site,
                                    const std::function<std::string(std::size_t)>& name_of) const {
  std::vector<Tensor> tensors = try_tensors(leaves, site.where);
  if (const std::size_t i = tensors.size(); i < leaves.size()) {
    throw_type_error(
        std::string(site.op) + ": " + name_of(i) + outline.paths()[i] + " has type " +
        describe_type(leaves[i]) +
        ", but a tree holds tensors, arrays, numbers and static values, in tuples, "
        "lists, dicts, named tuples and dataclasses; trace's `static` passes an argument as it is");
  }
  return tensors;
}

detail::Leaves convert(As<detail::Leaves>, nb::handle object, const Site& site) {
  const auto& tree = nb::cast<const Forest&>(object);
  return {tree.tensors(site, [](std::size_t) { return "tree"; }), tree.structure,
          tree.outline.paths()};
}

std::vector<nb::object> objects_of(std::vector<Tensor> tensors) {
  std::vector<nb::object> objects;
  objects.reserve(tensors.size());
  for (Tensor& tensor : tensors) objects.push_back(to_python(std::move(tensor)));
  return objects;
}

void bind_trees(nb::module_& module) {
  static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)}, {}};
  nb::class_<Forest>(module, "Tree", nb::type_slots(slots), nb::is_final())
      .def(
          "__init__",
          [](Forest* self, nb::handle tree, const Forest* like) {
            Forest made(like != nullptr ? like->known : nb::dict(), Forest::DictOrder::sorted);
            made.add(tree);
            new (self) Forest(std::move(made));
          },
          nb::arg("tree").none(), nb::arg("like").none() = nb::none())
      .def_ro("structure", &Forest::structure)
      .def_prop_ro("leaves",
                   [](const Forest& tree) {
                     nb::list leaves;
                     for (const nb::object& leaf : tree.leaves) leaves.append(leaf);
                     return leaves;
                   })
      .def("rebuild", rebuild);
}

}  // namespace jit::python
