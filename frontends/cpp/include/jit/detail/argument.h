#pragma once

#include <initializer_list>
#include <optional>
#include <type_traits>
#include <utility>

#include <jit/tree.h>

namespace jit::detail {

/// Binds to whatever may be passed for a parameter of type T, and remembers whether the caller gave
/// it up. Donated handles are emptied only after the call succeeds, so that an error loses nothing.
template <class T>
class Argument {
 public:
  Argument(const T& value) : value_(&value) {}
  Argument(T&& value) : value_(&value), movable_(true) {}

  template <class U>
    requires(std::is_convertible_v<U, T> && !std::is_same_v<std::decay_t<U>, T>)
  Argument(U&& value) : own_(std::in_place, convert(std::forward<U>(value))), movable_(true) {}

  // These let a caller write a tree in braces.
  Argument() : own_(std::in_place) {}
  template <class... Us>
    requires(sizeof...(Us) >= 2)
  Argument(Us&&... parts) : own_(T{std::forward<Us>(parts)...}), movable_(true) {}
  template <class Container = T>
    requires kIsInstance<Container, std::vector> || kIsInstance<Container, std::map>
  Argument(std::initializer_list<typename Container::value_type> items)
      : own_(std::in_place, items), movable_(true) {}
  template <class Wrapper = T>
    requires kIsInstance<Wrapper, Static>
  Argument(std::initializer_list<typename std::decay_t<decltype(*Wrapper())>::value_type> items)
      : own_(std::in_place, items) {}

  const T& get() const { return value_ != nullptr ? *value_ : *own_; }
  bool movable() const { return movable_; }

 private:
  static T convert(T value) { return value; }

  std::optional<T> own_;
  const T* value_ = nullptr;
  bool movable_ = false;
};

/// The tensors of a number or a tree of any type, and the line that passed it.
struct Flattened {
  template <class T>
  Flattened(const T& argument, SourceLine where = SourceLine()) : where(where) {
    append(argument);
  }

  template <class T>
  void append(const T& argument) {
    if constexpr (Element<T>) {
      tensors.emplace_back(argument);
    } else {
      walk(argument, {}, structure, [&](const Tensor& x, const Path&) { tensors.push_back(x); });
      structure += '\n';
    }
  }

  std::vector<Tensor> tensors;
  std::string structure;  // a line for each tree
  SourceLine where;
};

}  // namespace jit::detail
