#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/dtypes.h"

namespace jit {

/// An integer expression: a polynomial in symbols, indices, floor quotients and `max(x, 0)`, kept
/// in one normal form so that equal sizes compare equal. It serves for shapes, strides, guards and
/// index maps, from the tracer to the runtime. Overflow is an Error.
class Size {
 public:
  struct Variable {
    /// A symbol (s0, s1, ...) is bound on each call. An index (d0, d1, ...) runs over an axis.
    enum class Kind : std::uint8_t { symbol, index };

    Kind kind = Kind::symbol;
    int id = 0;

    auto operator<=>(const Variable&) const = default;
  };

  /// With no operands a variable; with one, `max(operand, 0)`; with two, their floor quotient.
  struct Factor {
    Variable variable;
    std::vector<Size> operands;
  };

  struct Term {
    std::vector<Factor> factors;  // sorted
    std::int64_t coefficient = 1;
  };

  Size(std::int64_t constant = 0) : constant_(constant) {}
  static Size symbol(int id);
  static Size index(int id);
  static Size of(Variable variable) { return Size(Factor{variable, {}}); }
  explicit Size(Factor factor);

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b) { return a + b * -1; }
  friend Size operator*(const Size& a, const Size& b);
  friend Size floor_div(const Size& a, const Size& b);
  friend Size positive_part(const Size& a);
  friend std::pair<Size, Size> long_division(const Size& a, const Size& b);

  friend std::strong_ordering operator<=>(const Size& a, const Size& b);
  friend bool operator==(const Size& a, const Size& b) { return std::is_eq(a <=> b); }

  std::optional<std::int64_t> constant() const;
  /// The id, if this is one symbol and nothing else.
  std::optional<int> as_symbol() const;
  /// True if its form alone shows it, given that no variable is negative.
  bool is_nonnegative() const;

  /// Sorted, and each once.
  std::vector<Variable> variables() const;
  bool has_indices() const;

  /// It is the sum of these.
  const std::vector<Term>& terms() const { return terms_; }
  std::int64_t constant_term() const { return constant_; }

  /// Rebuilds it from the inside out. `divide`, if given, stands in for `floor_div`.
  Size substitute(const std::function<Size(Variable)>& replacement,
                  const std::function<Size(const Size&, const Size&)>& divide = {}) const;
  /// Puts `indices[k]` in place of each index k. This is how index maps compose.
  Size at(std::span<const Size> indices) const;
  std::int64_t evaluate(std::span<const std::int64_t> symbols) const;

  std::size_t hash() const;
  friend std::string to_string(const Size& size);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(constant_, terms_);
  }

 private:
  void normalize();

  std::int64_t constant_;
  std::vector<Term> terms_;  // sorted by their factors; no coefficient is 0
};

using Sizes = std::vector<Size>;

inline constexpr std::size_t kMaxRank = 32;

std::string to_string(const Size& size);
/// "[2, s0]"
std::string to_string(const Sizes& sizes);

Size floor_div(const Size& a, const Size& b);
/// The quotient and the rest of dividing polynomials: a is quotient * b + rest, whatever the
/// values.
std::pair<Size, Size> long_division(const Size& a, const Size& b);
inline Size ceil_div(const Size& a, const Size& b) { return floor_div(a + b - 1, b); }
/// `max(a, 0)`
Size positive_part(const Size& a);
inline Size min(const Size& a, const Size& b) { return a - positive_part(a - b); }
inline Size max(const Size& a, const Size& b) { return b + positive_part(a - b); }

Size product(const Sizes& sizes);
/// Row-major, in elements.
Sizes dense_strides(const Sizes& shape);
/// d0, d1, ...
Sizes identity_map(std::size_t rank);

/// What a guard asks of a size.
enum class Relation : std::uint8_t { zero, nonzero, nonnegative };

bool holds(Relation relation, std::int64_t value);
std::string to_string(Relation relation);

std::int64_t checked_add(std::int64_t a, std::int64_t b);
std::int64_t checked_multiply(std::int64_t a, std::int64_t b);
std::int64_t checked_floor_div(std::int64_t a, std::int64_t b);

}  // namespace jit

JIT_FORMAT_WITH_TO_STRING(jit::Size);
JIT_FORMAT_WITH_TO_STRING(jit::Relation);
