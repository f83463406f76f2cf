#include "numerics/reference/indexing.h"

#include <algorithm>

namespace jit::test {
namespace {

/// The positions that a subscript selects on an axis, as Python finds them.
Ints selected(const Subscript& subscript, std::int64_t size) {
  const auto wrapped = [&](std::int64_t at) { return at < 0 ? at + size : at; };
  if (subscript.form == Subscript::Form::position) {
    const std::int64_t at = wrapped(*subscript.start);
    if (at < 0 || at >= size) throw Refused("the position is out of range");
    return {at};
  }
  const bool forward = subscript.step > 0;
  const std::int64_t low = forward ? 0 : -1;
  const std::int64_t high = low + size;
  const auto end = [&](std::optional<std::int64_t> given, std::int64_t open) {
    return given ? std::clamp(wrapped(*given), low, high) : open;
  };
  const std::int64_t stop = end(subscript.stop, forward ? high : low);
  Ints positions;
  for (std::int64_t at = end(subscript.start, forward ? low : high);
       forward ? at < stop : at > stop; at += subscript.step) {
    positions.push_back(at);
  }
  return positions;
}

}  // namespace

Array subscripted(const Array& x, std::vector<Subscript> subscripts) {
  const auto added = std::ranges::count(subscripts, Subscript::Form::new_axis, &Subscript::form);
  if (std::ssize(subscripts) > x.rank() + added) throw Refused("too many subscripts");
  subscripts.resize(x.rank() + added);

  std::vector<Ints> selections;
  Ints counts;
  Ints shape;
  for (const Subscript& subscript : subscripts) {
    if (subscript.form == Subscript::Form::new_axis) {
      shape.push_back(1);
      continue;
    }
    selections.push_back(selected(subscript, x.shape[selections.size()]));
    counts.push_back(std::ssize(selections.back()));
    if (subscript.form == Subscript::Form::slice) shape.push_back(counts.back());
  }

  Array result = tabulate(x.dtype, counts, [&](Ints at) {
    for (int axis = 0; axis < x.rank(); ++axis) at[axis] = selections[axis][at[axis]];
    return x.at(at);
  });
  result.shape = shape;
  return result;
}

}  // namespace jit::test
