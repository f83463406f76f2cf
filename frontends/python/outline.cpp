// Putting trees together again, and naming their leaves.

#include <cmath>

#include "frontends/python/tree.h"

namespace jit::python {
namespace {

void check(int status) {
  if (status != 0) throw nb::python_error();
}

std::string spelled_key(nb::handle key) {
  if (!nb::isinstance<nb::str>(key)) return nb::repr(key).c_str();
  std::string text;
  detail::spell(text, nb::cast<std::string>(key));
  return text;
}

std::string literal_of(nb::handle value) {
  PyObject* const raw = value.ptr();
  if (value.is_none() || PyBool_Check(raw) || PyUnicode_CheckExact(raw) || PyLong_CheckExact(raw) ||
      (PyFloat_CheckExact(raw) && std::isfinite(PyFloat_AS_DOUBLE(raw)))) {
    return nb::repr(value).c_str();
  }
  return nb::repr(nb::bytes(nb::repr(value).c_str())).c_str();
}

}  // namespace

nb::object Outline::build(const Node*& next, const nb::object*& leaf) const {
  const Node& node = *next++;
  if (node.kind == Kind::leaf) return *leaf++;
  if (node.kind == Kind::constant) return node.value;

  nb::object children = nb::steal(PyTuple_New(node.children));
  if (!children.is_valid()) throw nb::python_error();
  for (std::size_t i = 0; i < node.children; ++i)
    PyTuple_SET_ITEM(children.ptr(), i, build(next, leaf).release().ptr());

  switch (node.kind) {
    case Kind::list: return nb::list(children);
    case Kind::named_tuple: return node.value.attr("_make")(children);
    case Kind::dict: {
      const nb::object dict = node.value[0].attr("fromkeys")(node.value[1]);
      for (std::size_t i = 0; i < node.children; ++i)
        check(PyObject_SetItem(dict.ptr(), node.keys[i].ptr(), children[i].ptr()));
      return dict;
    }
    case Kind::dataclass: {
      // As `copy` does: no __init__ sees the stand-ins, and frozen classes work.
      const nb::object object =
          nb::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type)).attr("__new__")(node.value);
      for (std::size_t i = 0; i < node.children; ++i)
        check(PyObject_GenericSetAttr(object.ptr(), node.keys[i].ptr(), children[i].ptr()));
      return object;
    }
    default: return children;
  }
}

nb::object Outline::fill(std::span<const nb::object> leaves) const {
  const Node* node = nodes_.data();
  const nb::object* leaf = leaves.data();
  return build(node, leaf);
}

nb::list Outline::fill_all(std::span<const nb::object> leaves) const {
  nb::list trees;
  const nb::object* leaf = leaves.data();
  for (const Node* node = nodes_.data(); node != nodes_.data() + nodes_.size();)
    trees.append(build(node, leaf));
  return trees;
}

void Outline::visit_paths(const Node*& next, const detail::Path& path,
                          const std::function<void(const detail::Path&)>& visit) const {
  const Node& node = *next++;
  if (node.kind == Kind::leaf) visit(path);
  const bool has_keys = node.keys.is_valid();
  for (std::size_t i = 0; i < node.children; ++i) {
    const std::string key = has_keys ? spelled_key(node.keys[i]) : "";
    visit_paths(next, {&path, i, key, has_keys}, visit);
  }
}

std::vector<std::string> Outline::paths(const detail::Path& root,
                                        std::string (*spell)(const detail::Path&)) const {
  std::vector<std::string> texts;
  for (const Node* node = nodes_.data(); node != nodes_.data() + nodes_.size();)
    visit_paths(node, root, [&](const detail::Path& path) { texts.push_back(spell(path)); });
  return texts;
}

std::vector<std::string> Outline::paths() const {
  const detail::Path call;
  return paths({&call}, detail::path_within);
}

void Outline::write_literal(const Node*& next, std::string& text) const {
  const Node& node = *next++;
  if (node.kind == Kind::leaf || node.kind == Kind::constant) {
    text += node.kind == Kind::leaf ? "..." : literal_of(node.value);
    return;
  }
  const char* brackets = node.kind == Kind::tuple ? "()" : node.kind == Kind::list ? "[]" : "{}";
  text += brackets[0];
  if (node.kind == Kind::named_tuple || node.kind == Kind::dataclass) {
    text += node.kind == Kind::dataclass ? "...: ('dataclass', " : "...: ('namedtuple', ";
    text += literal_of(node.value.attr("__name__")) + "), ";
  }
  for (std::size_t i = 0; i < node.children; ++i) {
    if (node.keys.is_valid()) text += literal_of(node.keys[i]) + ": ";
    write_literal(next, text);
    text += ", ";
  }
  text += brackets[1];
}

std::string Outline::literal() const {
  std::string text;
  const Node* node = nodes_.data();
  write_literal(node, text);
  return text;
}

int Outline::traverse(visitproc visit, void* arg) const {
  for (const Node& node : nodes_) {
    Py_VISIT(node.value.ptr());
    Py_VISIT(node.keys.ptr());
  }
  return 0;
}

}  // namespace jit::python
