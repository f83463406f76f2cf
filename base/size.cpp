#include "base/size.h"

#include <algorithm>

#include "base/errors.h"

namespace jit {
namespace {

using Factor = Size::Factor;
using Term = Size::Term;

// Products of sums grow exponentially, and a file may hold any expression.
constexpr std::size_t kMaxTerms = 1024;

std::strong_ordering compare(const Factor& a, const Factor& b) {
  if (const auto order = a.operands <=> b.operands; std::is_neq(order)) return order;
  return a.variable <=> b.variable;
}

template <class T, class Compare>
std::strong_ordering compare_all(const std::vector<T>& a, const std::vector<T>& b, Compare each) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), each);
}

std::strong_ordering compare_factors(const Term& a, const Term& b) {
  return compare_all(a.factors, b.factors, compare);
}

}  // namespace

Size::Size(Factor factor) : constant_(0), terms_{Term{{std::move(factor)}}} {}
Size Size::symbol(int id) { return Size(Factor{{Variable::Kind::symbol, id}, {}}); }
Size Size::index(int id) { return Size(Factor{{Variable::Kind::index, id}, {}}); }

void Size::normalize() {
  std::ranges::sort(terms_, [](auto& a, auto& b) { return std::is_lt(compare_factors(a, b)); });
  std::vector<Term> merged;
  for (Term& term : terms_) {
    if (!merged.empty() && std::is_eq(compare_factors(merged.back(), term))) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  if (merged.size() > kMaxTerms) fail("a size expression has more than {} terms", kMaxTerms);
  terms_ = std::move(merged);
}

Size operator+(const Size& a, const Size& b) {
  Size sum = a;
  sum.constant_ = checked_add(a.constant_, b.constant_);
  if (b.terms_.empty()) return sum;
  sum.terms_.insert(sum.terms_.end(), b.terms_.begin(), b.terms_.end());
  sum.normalize();
  return sum;
}

Size operator*(const Size& a, const Size& b) {
  Size result = checked_multiply(a.constant_, b.constant_);
  const auto add_scaled = [&](Term term, std::int64_t scale) {
    term.coefficient = checked_multiply(term.coefficient, scale);
    result.terms_.push_back(std::move(term));
  };
  for (const Term& term : b.terms_) add_scaled(term, a.constant_);
  for (const Term& left : a.terms_) {
    add_scaled(left, b.constant_);
    for (const Term& right : b.terms_) {
      Term term = left;
      term.factors.insert(term.factors.end(), right.factors.begin(), right.factors.end());
      std::ranges::sort(term.factors, [](auto& x, auto& y) { return std::is_lt(compare(x, y)); });
      add_scaled(std::move(term), right.coefficient);
    }
  }
  result.normalize();
  return result;
}

Size floor_div(const Size& a, const Size& b) {
  const std::optional<std::int64_t> divisor = b.constant();
  if (!divisor) return Size(Factor{{}, {a, b}});
  if (*divisor < 0) return floor_div(a * -1, b * -1);

  // (c * whole + rest) / c is whole + rest / c.
  Size whole = checked_floor_div(a.constant_, *divisor);
  Size rest = (a.constant_ % *divisor + (a.constant_ % *divisor < 0 ? *divisor : 0));
  for (const Term& term : a.terms_) {
    if (term.coefficient % *divisor == 0) {
      whole.terms_.push_back({term.factors, term.coefficient / *divisor});
    } else {
      rest.terms_.push_back(term);
    }
  }
  return rest.terms_.empty() ? whole : whole + Size(Factor{{}, {rest, b}});
}

std::pair<Size, Size> long_division(const Size& a, const Size& b) {
  if (b == 0) return {0, a};
  const auto all_terms = [](const Size& size) {
    std::vector<Term> terms = size.terms_;
    if (size.constant_ != 0) terms.push_back({{}, size.constant_});
    return terms;
  };
  // Ordered by degree first, a step leaves only lesser terms, so the loop ends.
  const auto is_lesser = [](const Term& x, const Term& y) {
    if (x.factors.size() != y.factors.size()) return x.factors.size() < y.factors.size();
    return std::is_lt(compare_factors(x, y));
  };
  const auto precedes = [](const Factor& x, const Factor& y) { return std::is_lt(compare(x, y)); };
  const Term lead = std::ranges::max(all_terms(b), is_lesser);
  const auto is_multiple = [&](const Term& term) {
    return (lead.coefficient == -1 || term.coefficient % lead.coefficient == 0) &&
           std::ranges::includes(term.factors, lead.factors, precedes);
  };

  Size quotient = 0;
  for (Size rest = a;;) {
    const std::vector<Term> terms = all_terms(rest);
    const auto found = std::ranges::find_if(terms, is_multiple);
    if (found == terms.end()) return {quotient, rest};
    std::vector<Factor> factors;
    std::ranges::set_difference(found->factors, lead.factors, std::back_inserter(factors),
                                precedes);
    Size step = checked_floor_div(found->coefficient, lead.coefficient);
    for (Factor& factor : factors) step = step * Size(std::move(factor));
    quotient = quotient + step;
    rest = rest - step * b;
  }
}

Size positive_part(const Size& a) {
  if (a.is_nonnegative()) return a;
  if ((0 - a).is_nonnegative()) return 0;
  // max(max(x, 0) - c, 0) is max(x - c, 0), which keeps the sizes of repeated slices flat.
  const Factor& first = a.terms_[0].factors[0];
  if (first.operands.size() == 1 && a == Size(first) + a.constant_) {
    return positive_part(first.operands[0] + a.constant_);
  }
  return Size(Factor{{}, {a}});
}

std::strong_ordering operator<=>(const Size& a, const Size& b) {
  if (a.constant_ != b.constant_) return a.constant_ <=> b.constant_;
  return compare_all(a.terms_, b.terms_, [](const Term& x, const Term& y) {
    return x.coefficient != y.coefficient ? x.coefficient <=> y.coefficient : compare_factors(x, y);
  });
}

std::optional<std::int64_t> Size::constant() const {
  return terms_.empty() ? std::optional(constant_) : std::nullopt;
}

std::optional<int> Size::as_symbol() const {
  if (terms_.empty()) return std::nullopt;
  const int id = terms_[0].factors[0].variable.id;
  return *this == symbol(id) ? std::optional(id) : std::nullopt;
}

bool Size::is_nonnegative() const {
  return constant_ >= 0 && std::ranges::all_of(terms_, [](const Term& term) {
           return term.coefficient > 0 && std::ranges::all_of(term.factors, [](const Factor& f) {
                    return f.operands.size() < 2 ||
                           std::ranges::all_of(f.operands, &Size::is_nonnegative);
                  });
         });
}

std::vector<Size::Variable> Size::variables() const {
  std::vector<Variable> found;
  for (const Term& term : terms_) {
    for (const Factor& factor : term.factors) {
      if (factor.operands.empty()) found.push_back(factor.variable);
      for (const Size& operand : factor.operands) {
        std::ranges::copy(operand.variables(), std::back_inserter(found));
      }
    }
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

bool Size::has_indices() const {
  const std::vector<Variable> all = variables();
  return !all.empty() && all.back().kind == Variable::Kind::index;
}

Size Size::substitute(const std::function<Size(Variable)>& replacement,
                      const std::function<Size(const Size&, const Size&)>& divide) const {
  const auto rebuilt = [&](const Factor& factor) {
    if (factor.operands.empty()) return replacement(factor.variable);
    const Size first = factor.operands[0].substitute(replacement, divide);
    if (factor.operands.size() == 1) return positive_part(first);
    const Size second = factor.operands[1].substitute(replacement, divide);
    return divide ? divide(first, second) : floor_div(first, second);
  };
  Size sum = constant_;
  for (const Term& term : terms_) {
    Size value = term.coefficient;
    for (const Factor& factor : term.factors) value = value * rebuilt(factor);
    sum = sum + value;
  }
  return sum;
}

Size Size::at(std::span<const Size> indices) const {
  return substitute([&](Variable variable) {
    return variable.kind == Variable::Kind::index ? indices[variable.id] : symbol(variable.id);
  });
}

std::int64_t Size::evaluate(std::span<const std::int64_t> symbols) const {
  if (terms_.empty()) return constant_;
  return substitute([&](Variable variable) { return Size(symbols[variable.id]); }).constant_;
}

std::size_t Size::hash() const {
  std::size_t hash = constant_;
  for (const Term& term : terms_) {
    hash = hash * 1000003 + term.coefficient;
    for (const Factor& factor : term.factors) hash = hash * 31 + factor.variable.id;
  }
  return hash;
}

Size product(const Sizes& sizes) {
  Size result = 1;
  for (const Size& size : sizes) result = result * size;
  return result;
}

Sizes dense_strides(const Sizes& shape) {
  Sizes strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Sizes identity_map(std::size_t rank) {
  Sizes indices;
  for (int axis = 0; axis < static_cast<int>(rank); ++axis) indices.push_back(Size::index(axis));
  return indices;
}

bool holds(Relation relation, std::int64_t value) {
  if (relation == Relation::nonnegative) return value >= 0;
  return (value == 0) == (relation == Relation::zero);
}

std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("a size overflows 64 bits: {} + {}", a, b);
  return sum;
}

std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) fail("a size overflows 64 bits: {} * {}", a, b);
  return result;
}

std::int64_t checked_floor_div(std::int64_t a, std::int64_t b) {
  if (b == 0) fail("a size is divided by zero");
  if (b == -1) return checked_multiply(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace jit
