#include "ir/index_map.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace jit::ir {
namespace {

/// The least and the greatest value of an affine index, if the signs of its steps are known.
std::optional<std::pair<Size, Size>> extremes(const Size& index, const Sizes& domain) {
  const std::optional<Affine> affine = as_affine(index, domain.size());
  if (!affine) return std::nullopt;
  Size lowest = affine->offset;
  Size highest = affine->offset;
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    const Size& stride = affine->strides[axis];
    if (!stride.is_nonnegative() && !(0 - stride).is_nonnegative()) return std::nullopt;
    Size& end = stride.is_nonnegative() ? highest : lowest;
    end = end + stride * (domain[axis] - 1);
  }
  return std::pair(lowest, highest);
}

}  // namespace

std::optional<Affine> as_affine(const Size& expression, std::size_t rank) {
  for (const auto [kind, id] : expression.variables()) {
    if (kind == Size::Variable::Kind::index && id >= static_cast<int>(rank)) return std::nullopt;
  }
  Affine affine{expression, Sizes(rank, 0)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    auto [stride, rest] = long_division(affine.offset, Size::index(static_cast<int>(axis)));
    if (stride.has_indices()) return std::nullopt;
    affine.strides[axis] = std::move(stride);
    affine.offset = std::move(rest);
  }
  return affine.offset.has_indices() ? std::nullopt : std::optional(affine);
}

Sizes compose(const Sizes& outer, const Sizes& inner) {
  Sizes composed;
  for (const Size& index : outer) composed.push_back(index.at(inner));
  return composed;
}

Sizes canonical(const Sizes& map, const Sizes& domain) {
  Sizes indices = identity_map(domain.size());
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    if (domain[axis] == 1) indices[axis] = 0;
  }
  return compose(map, indices);
}

Sizes bounds_conditions(const Sizes& map, const Sizes& shape, const Sizes& domain) {
  Sizes conditions;
  for (std::size_t axis = 0; axis < map.size(); ++axis) {
    const auto [lowest, highest] = extremes(map[axis], domain).value();
    conditions.push_back(lowest);
    conditions.push_back(shape[axis] - 1 - highest);
  }
  std::erase_if(conditions, [](const Size& condition) { return condition.is_nonnegative(); });
  return conditions;
}

bool stays_within(const Size& index, const Size& size, const Sizes& domain) {
  const auto ends = extremes(index, domain);
  return ends && ends->first.is_nonnegative() && (size - 1 - ends->second).is_nonnegative();
}

Size simplify_within(const Size& expression, const Sizes& domain) {
  return expression.substitute(Size::of, [&](const Size& a, const Size& b) {
    if (!a.has_indices() && a != 0) return floor_div(a, b);
    auto [whole, rest] = long_division(a, b);
    const Size quotient = floor_div(rest, b);
    // Dividing by a constant may take out a whole part too.
    whole = whole + quotient.constant_term();
    rest = rest - b * quotient.constant_term();
    return rest == 0 || stays_within(rest, b, domain) ? whole : whole + floor_div(rest, b);
  });
}

Sizes reshape_map(const Sizes& from, const Sizes& to) {
  Sizes map;
  std::size_t next = 0;
  while (map.size() < from.size()) {
    // The fewest axes on each side that hold the same elements, or else all that are left.
    Sizes group;
    std::size_t end = to.size();
    for (bool is_found = false; !is_found && map.size() + group.size() < from.size();) {
      group.push_back(from[map.size() + group.size()]);
      const bool is_last = map.size() + group.size() == from.size();
      for (std::size_t stop = next; !is_found && !is_last && stop <= to.size(); ++stop) {
        is_found = product({to.begin() + next, to.begin() + stop}) == product(group);
        if (is_found) end = stop;
      }
    }
    std::vector<std::int64_t> axes(end - next);
    std::iota(axes.begin(), axes.end(), next);
    const Size position = position_in(to, axes);
    Size above = 0;
    for (std::size_t i = 0; const Size& stride : dense_strides(group)) {
      const Size here = stride == 1 ? position : floor_div(position, stride);
      map.push_back(simplify_within(here - above * group[i++], to));
      above = here;
    }
    next = end;
  }
  return map;
}

Sizes transposed_strides(Sizes shape) {
  if (shape.size() < 2) return dense_strides(shape);
  std::swap(shape.end()[-1], shape.end()[-2]);
  Sizes strides = dense_strides(shape);
  std::swap(strides.end()[-1], strides.end()[-2]);
  return strides;
}

Size offset_of(const Sizes& indices, const Sizes& strides) {
  Size offset = 0;
  for (std::size_t axis = 0; axis < indices.size(); ++axis)
    offset = offset + indices[axis] * strides[axis];
  return offset;
}

Size position_in(const Sizes& domain, std::span<const std::int64_t> axes) {
  Size position = 0;
  for (const std::int64_t axis : axes) {
    if (domain[axis] != 1) position = position * domain[axis] + Size::index(static_cast<int>(axis));
  }
  return position;
}

Size position_in(const Sizes& domain) {
  std::vector<std::int64_t> axes(domain.size());
  std::iota(axes.begin(), axes.end(), 0);
  return position_in(domain, axes);
}

std::vector<std::int64_t> indices_in(const Sizes& expressions) {
  std::set<std::int64_t> found;
  for (const Size& expression : expressions) {
    for (const auto [kind, id] : expression.variables()) {
      if (kind == Size::Variable::Kind::index) found.insert(id);
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace jit::ir
