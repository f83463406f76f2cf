#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <jit/error.h>
#include <jit/static.h>

namespace jit {
namespace detail {
struct Access;
struct SymbolicSize;
}  // namespace detail

/// A size: an integer, or inside a trace an expression in the sizes that vary between calls.
/// Arithmetic keeps it symbolic. Reading or comparing it records a guard, so that a call for which
/// the answer differs is traced again.
class JIT_API Dim {
 public:
  template <std::integral T>
  Dim(T value, SourceLine where = SourceLine())
      : value_(static_cast<std::int64_t>(value)), where_(where) {}
  template <std::integral T>
  Dim(const Static<T>& value, SourceLine where = SourceLine()) : Dim(*value, where) {}

  std::int64_t value(SourceLine where = SourceLine()) const;

 private:
  friend detail::Access;

  std::int64_t value_;
  SourceLine where_;  // operators take no default arguments, so their guards cite this
  std::shared_ptr<const detail::SymbolicSize> symbolic_;
};

JIT_API Dim operator+(const Dim& a, const Dim& b);
JIT_API Dim operator-(const Dim& a, const Dim& b);
JIT_API Dim operator*(const Dim& a, const Dim& b);
/// Division and remainder round towards minus infinity, as in Python.
JIT_API Dim operator/(const Dim& a, const Dim& b);
JIT_API Dim operator%(const Dim& a, const Dim& b);
JIT_API bool operator==(const Dim& a, const Dim& b);
JIT_API bool operator<(const Dim& a, const Dim& b);
inline Dim operator-(const Dim& a) { return Dim(0) - a; }
inline Dim& operator+=(Dim& a, const Dim& b) { return a = a + b; }
inline Dim& operator-=(Dim& a, const Dim& b) { return a = a - b; }
inline Dim& operator*=(Dim& a, const Dim& b) { return a = a * b; }
inline Dim& operator/=(Dim& a, const Dim& b) { return a = a / b; }
inline bool operator!=(const Dim& a, const Dim& b) { return !(a == b); }
inline bool operator>(const Dim& a, const Dim& b) { return b < a; }
inline bool operator<=(const Dim& a, const Dim& b) { return !(b < a); }
inline bool operator>=(const Dim& a, const Dim& b) { return !(a < b); }
JIT_API std::ostream& operator<<(std::ostream& out, const Dim& dim);

/// A vector of sizes, which also converts from a vector of integers.
struct JIT_API Shape : std::vector<Dim> {
  /// A position that notes its line.
  struct Axis {
    template <std::integral T>
    Axis(T position, SourceLine where = SourceLine())
        : position(static_cast<std::int64_t>(position)), where(where) {}

    std::int64_t position;
    SourceLine where;
  };

  Shape() = default;
  Shape(std::initializer_list<Dim> sizes) : vector(sizes) {}
  Shape(std::vector<Dim> sizes) : vector(std::move(sizes)) {}
  template <std::integral T>
  Shape(const std::vector<T>& sizes) : vector(sizes.begin(), sizes.end()) {}

  /// A negative axis counts from the end. One that is out of range is an Error.
  const Dim& operator[](Axis axis) const;
  Dim& operator[](Axis axis) { return const_cast<Dim&>(std::as_const(*this)[axis]); }

  friend bool operator==(const Shape& a, const Shape& b) {
    return static_cast<const vector&>(a) == static_cast<const vector&>(b);
  }
};

JIT_API std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// Python's `start:stop:step`. `{}` leaves an end open: `Slice{{}, {}, -1}` reverses an axis.
struct Slice {
  std::optional<Dim> start{};
  std::optional<Dim> stop{};
  std::int64_t step = 1;
};

inline constexpr struct NewAxis {
} newaxis;
inline constexpr struct Ellipsis {
} ellipsis;

/// One entry between a tensor's brackets: a position, a Slice, `newaxis` or `ellipsis`.
class Index {
 public:
  template <std::convertible_to<Dim> T>
  Index(const T& position, SourceLine where = SourceLine())
      : kind_(Kind::position), slice_{Dim(position)}, where_(where) {}
  Index(Slice slice, SourceLine where = SourceLine())
      : kind_(Kind::slice), slice_(std::move(slice)), where_(where) {}
  Index(NewAxis, SourceLine where = SourceLine()) : kind_(Kind::new_axis), where_(where) {}
  Index(Ellipsis, SourceLine where = SourceLine()) : kind_(Kind::rest), where_(where) {}

 private:
  friend detail::Access;
  enum class Kind { position, slice, new_axis, rest };

  Kind kind_;
  Slice slice_;
  SourceLine where_;
};

}  // namespace jit
