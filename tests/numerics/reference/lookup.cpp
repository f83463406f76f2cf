#include "numerics/reference/lookup.h"

#include "numerics/reference/bounded.h"
#include "numerics/reference/rearrange.h"

namespace jit::test {
namespace {

/// Each index as a position on an axis of `size`.
Array positions_of(Array indices, std::int64_t size) {
  if (kind_of(indices.dtype) != Kind::integer) throw Refused("indices are integers");
  for (Real& index : indices.values) {
    if (index < -size || index >= size) throw Refused("an index is out of range");
    if (index < 0) index += size;
  }
  return indices;
}

Ints with(Ints shape, int axis, std::int64_t size) {
  shape.at(axis) = size;
  return shape;
}

}  // namespace

Array taken(const Array& x, const Array& indices, int axis) {
  const Array positions = positions_of(indices, x.shape.at(axis));
  const Ints flat = with(x.shape, axis, size_of(indices.shape));
  Array result = tabulate(x.dtype, flat, [&](const Ints& at) {
    return x.at(with(at, axis, static_cast<std::int64_t>(positions.values[at[axis]])));
  });
  result.shape = without(x.shape, {axis});
  result.shape.insert(result.shape.begin() + axis, indices.shape.begin(), indices.shape.end());
  return result;
}

Array taken_along(const Array& x, const Array& indices, int axis) {
  if (indices.rank() != x.rank()) throw Refused("the ranks differ");
  const Ints shape = broadcast(with(x.shape, axis, 1), indices.shape);
  const Array source = broadcast(x, with(shape, axis, x.shape[axis]));
  const Array positions = broadcast(positions_of(indices, x.shape[axis]), shape);
  return tabulate(x.dtype, shape, [&](const Ints& at) {
    return source.at(with(at, axis, static_cast<std::int64_t>(positions.at(at))));
  });
}

Expected scattered(const Array& x, const Array& indices, const Array& updates, int axis,
                   bool adds) {
  Array positions = positions_of(indices, x.shape.at(axis));
  if (positions.rank() == 1) positions.shape = with(Ints(x.rank(), 1), axis, indices.shape[0]);
  if (positions.rank() != x.rank()) throw Refused("the ranks differ");
  const Ints steps = with(x.shape, axis, positions.shape[axis]);
  const std::vector<Reals> places = lines_of(broadcast(positions, steps), {axis});
  const std::vector<Reals> values = lines_of(broadcast(updates, steps), {axis});
  const std::vector<Reals> bases = lines_of(x, {axis});

  Array result{x.dtype, without(x.shape, {axis})};
  result.shape.push_back(x.shape[axis]);
  Line sums;
  for (std::size_t i = 0; i < bases.size(); ++i) {
    std::vector<Reals> arrivals;
    for (const Real base : bases[i]) arrivals.push_back({base});
    for (std::size_t k = 0; k < places[i].size(); ++k) {
      arrivals[static_cast<std::size_t>(places[i][k])].push_back(values[i][k]);
    }
    for (const Reals& terms : arrivals) {
      if (!adds) {
        result.values.push_back(terms.back());
      } else if (is_float(x.dtype)) {
        Sum sum(x.dtype, -0.0);
        for (const Bounded& term : exact(terms, x.dtype)) sum.add(term);
        sums.push_back(sum.total());
      } else {
        Wide sum = 0;
        for (const Real term : terms) sum += static_cast<Wide>(term);
        result.values.push_back(wrap(sum, x.dtype));
      }
    }
  }
  return last_axis_moved(sums.empty() ? Expected{result} : expectation(x.dtype, result.shape, sums),
                         axis);
}

Array one_hot_of(const Array& indices, std::int64_t classes, DType dtype) {
  const Array positions = positions_of(indices, classes);
  Ints shape = indices.shape;
  shape.push_back(classes);
  return tabulate(dtype, shape, [&](const Ints& at) { return positions.at(at) == at.back(); });
}

}  // namespace jit::test
