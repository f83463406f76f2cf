#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <type_traits>
#include <vector>

#include <jit/shape.h>
#include <jit/static.h>

// The types of the ops' parameters. C++ has no keyword arguments and turns bools, integers and
// floats into each other, so these refuse the wrong kind: `sum(x, true)` does not compile.

namespace jit {
namespace detail {

template <class From, class To>
concept SameKind =
    std::is_arithmetic_v<From> && std::same_as<From, bool> == std::same_as<To, bool> &&
    (std::integral<From> || std::floating_point<To>);

template <class T>
struct Strict {
  template <SameKind<T> U>
  Strict(U number) : value(static_cast<T>(number)) {}
  template <SameKind<T> U>
  Strict(const Static<U>& number) : Strict(*number) {}

  T value;
};

using Flag = Strict<bool>;
using Real = Strict<double>;

/// One size, or a list of them.
struct Dims {
  template <std::convertible_to<Dim> T>
    requires(!std::same_as<T, bool>)
  Dims(const T& one) : values{Dim(one)}, is_list(false) {}
  Dims(std::initializer_list<Dim> list) : values(list) {}
  template <std::convertible_to<Dim> T>
  Dims(const std::vector<T>& list) : values(list) {}

  Shape values;
  bool is_list = true;
};

}  // namespace detail

/// An integer. A negative one counts from the last axis.
using Axis = detail::Strict<std::int64_t>;

/// One axis, or a list such as `{0, 2}`. `{}` is Python's `None`, which mostly means all axes; an
/// empty vector means none.
class Axes {
 public:
  Axes() = default;
  Axes(std::nullopt_t) {}
  template <std::convertible_to<Axis> T>
  Axes(const T& axis) : list_(std::in_place, 1, axis) {}
  Axes(std::initializer_list<Axis> axes) : list_(axes) {}
  template <std::convertible_to<Axis> T>
  Axes(const std::vector<T>& axes) : list_(std::in_place, axes.begin(), axes.end()) {}
  template <std::convertible_to<Axis> T>
  Axes(const Static<std::vector<T>>& axes) : Axes(*axes) {}

 private:
  friend detail::Access;

  std::optional<std::vector<Axis>> list_;
};

}  // namespace jit
