#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <jit/tensor.h>

// Arguments and results are trees: tensors and Static values, nested in vectors, arrays, tuples,
// pairs, maps, optionals and registered structs.

/// Registers a struct. Write it in the struct's namespace, and list all members:
///
///     struct Layer { jit::Tensor weight, bias; };
///     JIT_STRUCT(Layer, weight, bias)
#define JIT_STRUCT(Type, ...)                                                            \
  template <class JitSelf>                                                               \
    requires std::is_same_v<std::decay_t<JitSelf>, Type>                                 \
  auto jit_members(JitSelf& jit_self) {                                                  \
    [[maybe_unused]] auto& [__VA_ARGS__] = jit_self; /* fails if a member is left out */ \
    return std::make_pair(#__VA_ARGS__,                                                  \
                          std::tie(JIT_DETAIL_RESCAN(JIT_DETAIL_MEMBERS(__VA_ARGS__)))); \
  }

// Turns `a, b` into `jit_self.a, jit_self.b`. Each rescan takes one more member, up to 64.
#define JIT_DETAIL_MEMBERS(first, ...) \
  jit_self.first __VA_OPT__(, JIT_DETAIL_AGAIN JIT_DETAIL_CALL(__VA_ARGS__))
#define JIT_DETAIL_AGAIN() JIT_DETAIL_MEMBERS
#define JIT_DETAIL_CALL ()
#define JIT_DETAIL_RESCAN(...) \
  JIT_DETAIL_16(JIT_DETAIL_16(JIT_DETAIL_16(JIT_DETAIL_16(__VA_ARGS__))))
#define JIT_DETAIL_16(...) JIT_DETAIL_4(JIT_DETAIL_4(JIT_DETAIL_4(JIT_DETAIL_4(__VA_ARGS__))))
#define JIT_DETAIL_4(...) JIT_DETAIL_1(JIT_DETAIL_1(JIT_DETAIL_1(JIT_DETAIL_1(__VA_ARGS__))))
#define JIT_DETAIL_1(...) __VA_ARGS__

namespace jit {

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool kIsInstance = false;
template <template <class...> class Template, class... Ts>
inline constexpr bool kIsInstance<Template<Ts...>, Template> = true;

/// The way from an argument to a part of it, kept on the stack and spelled only when needed.
struct JIT_API Path {
  const Path* parent = nullptr;
  std::size_t index = 0;
  std::string_view keys{};  // a struct's member list, or with `is_key` one key of a map
  bool is_key = false;

  /// "arg0.layers[2].bias"
  std::string text() const;
};

// Each appends a spelling that no other value has.
JIT_API void spell(std::string& out, std::int64_t value);
JIT_API void spell(std::string& out, std::uint64_t value);
JIT_API void spell(std::string& out, double value);
JIT_API void spell(std::string& out, std::string_view value);

template <bool InStatic = false, class T, class Visit>
void walk(T& node, const Path& path, std::string& structure, const Visit& visit);

template <bool InStatic, class Tuple, class Visit>
void walk_tuple(Tuple& tuple, Path path, std::string& structure, const Visit& visit) {
  structure += '(';
  const auto walk_item = [&](auto& item) {
    if (path.index > 0) structure += ", ";
    walk<InStatic>(item, path, structure, visit);
    ++path.index;
  };
  std::apply([&](auto&... items) { (walk_item(items), ...); }, tuple);
  structure += ')';
}

template <class T>
void spell_static(std::string& out, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    out += value ? "true" : "false";
  } else if constexpr (std::is_enum_v<T>) {
    spell(out, static_cast<std::int64_t>(value));
  } else if constexpr (std::is_integral_v<T>) {
    spell(out, std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{value});
  } else if constexpr (std::is_floating_point_v<T>) {
    spell(out, double{value});
  } else {
    spell(out, std::string_view(value));
  }
}

/// Calls `visit(tensor, path)` on each tensor of a tree, and appends all else about it (lengths,
/// keys, static values) to `structure`.
template <bool InStatic, class T, class Visit>
void walk(T& node, const Path& path, std::string& structure, const Visit& visit) {
  using Node = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Node, Tensor>) {
    static_assert(!InStatic, "jit::Static cannot hold a jit::Tensor");
    structure += '_';
    visit(node, path);
  } else if constexpr (kIsInstance<Node, Static>) {
    walk<true>(node.value(), path, structure, visit);
  } else if constexpr (InStatic && std::is_same_v<Node, Dim>) {
    spell(structure, node.value());
  } else if constexpr (std::is_arithmetic_v<Node> || std::is_enum_v<Node> ||
                       std::is_convertible_v<Node, std::string_view>) {
    static_assert(InStatic,
                  "a traced function cannot take or return a plain number or string: use "
                  "jit::Tensor for a value that changes between calls, or jit::Static<T> to "
                  "branch on it");
    spell_static(structure, node);
  } else if constexpr (requires { jit_members(node); }) {
    auto [names, members] = jit_members(node);
    walk_tuple<InStatic>(members, {&path, 0, names}, structure, visit);
  } else if constexpr (requires { std::tuple_size<Node>::value; }) {
    walk_tuple<InStatic>(node, {&path}, structure, visit);
  } else if constexpr (kIsInstance<Node, std::optional>) {
    structure += node.has_value() ? "some " : "none";
    if (node.has_value()) walk<InStatic>(*node, path, structure, visit);
  } else if constexpr (kIsInstance<Node, std::vector> || std::is_same_v<Node, Shape>) {
    structure += '[';
    for (std::size_t i = 0; i < node.size(); ++i) {
      if (i > 0) structure += ", ";
      auto&& item = node[i];
      walk<InStatic>(item, {&path, i}, structure, visit);
    }
    structure += ']';
  } else if constexpr (kIsInstance<Node, std::map>) {
    structure += '{';
    for (auto& [key, item] : node) {
      std::string name;
      walk<true>(key, path, name, visit);
      structure.append(structure.back() == '{' ? "" : ", ").append(name).append(": ");
      walk<InStatic>(item, {&path, 0, name, true}, structure, visit);
    }
    structure += '}';
  } else {
    static_assert(sizeof(T) == 0,
                  "a traced function takes and returns jit::Tensor, jit::Static<T>, and vectors, "
                  "arrays, tuples, std::maps and optionals of them; register a struct with "
                  "JIT_STRUCT, in its namespace");
  }
}

/// Calls `visit(tensor)` on each tensor of a tree, in order.
template <class T, class Visit>
void for_each_tensor(T& tree, const Visit& visit) {
  std::string structure;
  walk(tree, Path{}, structure, [&](auto& tensor, const Path&) { visit(tensor); });
}

}  // namespace detail
}  // namespace jit
