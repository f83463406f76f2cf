#include "ir/index_map.h"

namespace jit::ir {

std::optional<Affine> as_affine(const Size& expression, std::size_t rank) {
  for (const auto [kind, id] : expression.variables()) {
    if (kind == Size::Variable::Kind::index && id >= static_cast<int>(rank)) return std::nullopt;
  }
  Sizes point(rank, 0);
  Affine affine{expression.at(point), {}};
  Size rebuilt = affine.offset;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    point[axis] = 1;
    affine.strides.push_back(expression.at(point) - affine.offset);
    point[axis] = 0;
    rebuilt = rebuilt + affine.strides.back() * Size::index(static_cast<int>(axis));
  }
  return rebuilt == expression ? std::optional(affine) : std::nullopt;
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
  Sizes first(domain.size(), 0);
  Sizes last;
  for (const Size& size : domain) last.push_back(size - 1);

  // Each index follows one axis with a constant step, so its extremes are at the two ends.
  Sizes conditions;
  for (std::size_t axis = 0; axis < map.size(); ++axis) {
    const bool rises = (map[axis] - map[axis].at(first)).is_nonnegative();
    conditions.push_back(map[axis].at(rises ? first : last));
    conditions.push_back(shape[axis] - 1 - map[axis].at(rises ? last : first));
  }
  std::erase_if(conditions, [](const Size& condition) { return condition.is_nonnegative(); });
  return conditions;
}

}  // namespace jit::ir
