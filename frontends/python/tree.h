#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "frontends/python/convert.h"

// Python's trees: leaves and static values, nested in tuples, lists, dicts, named tuples and
// dataclasses. They are to Python what jit/tree.h is to C++. All of it needs the GIL.

namespace jit::python {

/// A sequence of trees without their leaves.
class Outline {
 public:
  /// The first tree, or all, with `leaves` put in.
  nb::object fill(std::span<const nb::object> leaves) const;
  nb::list fill_all(std::span<const nb::object> leaves) const;

  /// `spell(path)` for each leaf. Each tree's own path is `root`.
  std::vector<std::string> paths(const detail::Path& root,
                                 std::string (*spell)(const detail::Path&)) const;
  /// ".layers[2].bias"
  std::vector<std::string> paths() const;

  /// The first tree as a Python literal, for an exported program. A leaf is `...`. A named tuple or
  /// a dataclass is a dict in which the key `...` has its kind and name. What has no literal is
  /// bytes.
  std::string literal() const;

  /// For the cycle collector.
  int traverse(visitproc visit, void* arg) const;

 private:
  friend class Forest;
  enum class Kind { leaf, constant, tuple, list, dict, named_tuple, dataclass };

  struct Node {
    Kind kind;
    std::size_t children = 0;
    /// A constant; a class; or for a dict, its class and its keys in their own order.
    nb::object value{};
    /// A tuple of the children's keys or names, if they have any.
    nb::object keys{};
  };

  nb::object build(const Node*& node, const nb::object*& leaf) const;
  void write_literal(const Node*& node, std::string& text) const;
  void visit_paths(const Node*& node, const detail::Path& path,
                   const std::function<void(const detail::Path&)>& visit) const;

  std::vector<Node> nodes_;  // parents before their children
};

/// Trees, flattened one after another.
class Forest {
 public:
  /// A function sees the order of its dicts, so that is in its signature. Where trees are only
  /// paired up, the order must not matter.
  enum class DictOrder { own, sorted };

  /// `known` remembers classes and static objects. Structures can be compared if they share it.
  Forest(nb::dict known, DictOrder order) : known(std::move(known)), order_(order) {}

  void add(nb::handle tree) { walk(tree, 0); }
  /// All of `value` goes into the structure, and it has no leaves.
  void add_static(nb::handle value, int depth = 0);

  /// Raises TypeError for a leaf that cannot be a tensor. `name_of` names the leaf's tree.
  std::vector<Tensor> tensors(const Site& site,
                              const std::function<std::string(std::size_t)>& name_of) const;

  nb::dict known;
  Outline outline;
  std::vector<nb::object> leaves;
  /// All but the leaves, spelled so that equal texts mean equal trees.
  std::string structure;

 private:
  using Kind = Outline::Kind;

  void walk(nb::handle tree, int depth);
  void walk_sequence(const nb::tuple& items, Kind kind, int depth);
  void walk_dict(nb::handle dict, int depth);
  void walk_members(nb::handle object, Kind kind, const nb::tuple& description, int depth);
  void add_leaf(nb::handle leaf);
  void add_constant(nb::handle value);
  void spell_static_leaf(nb::handle value);
  nb::tuple describe(nb::handle type);
  nb::bytes unique_spelling(nb::handle object);

  DictOrder order_;
  bool is_static_ = false;
};

/// Takes a Tree, as fusejit._core calls a Forest of one.
detail::Leaves convert(As<detail::Leaves>, nb::handle object, const Site& site);

std::vector<nb::object> objects_of(std::vector<Tensor> tensors);

}  // namespace jit::python
