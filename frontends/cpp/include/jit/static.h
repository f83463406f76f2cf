#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace jit {

/// An argument that is part of the signature, so that the function may branch on it: each new
/// value is traced anew. `T` is a number, an enum, a string, a Shape, or a tree of those.
template <class T>
class Static {
 public:
  Static() = default;
  template <class U>
    requires(std::is_convertible_v<U, T> && !std::is_same_v<std::decay_t<U>, Static>)
  Static(U&& value) : value_(std::forward<U>(value)) {}
  /// For `{1, 2}` as a vector or a Shape.
  template <class Container = T>
    requires(!std::is_convertible_v<Container, std::string_view>)
  Static(std::initializer_list<typename Container::value_type> items) : value_(items) {}

  const T& value() const { return value_; }
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }
  operator const T&() const { return value_; }

  template <class U>
    requires std::is_convertible_v<U, T> && (!std::is_arithmetic_v<T>)
  friend bool operator==(const Static& a, const U& b) {
    return a.value_ == static_cast<const T&>(b);
  }

 private:
  T value_{};
};

template <class T>
Static(T) -> Static<T>;
Static(const char*) -> Static<std::string>;

}  // namespace jit
