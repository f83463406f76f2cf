#include <algorithm>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <jit/creation.h>

#include "numerics/graph/moves.h"
#include "numerics/reference/indexing.h"

namespace jit::test {
namespace {

using Form = Subscript::Form;

constexpr int kMostSubscripts = 3;

Subscript random_subscript(Random& random) {
  if (random.one_in(7)) return {Form::new_axis};
  if (random.one_in(6)) return {Form::position, random.between(-3, 2)};
  if (random.one_in(4)) return {};
  // Mostly an end near its own side, which leaves something; sometimes anywhere, or past the axis.
  const auto end = [&](bool near_front) -> std::optional<std::int64_t> {
    if (random.one_in(2)) return std::nullopt;
    if (random.one_in(5)) return random.between(-20, 20);
    return near_front ? random.between(0, 2) : random.between(-2, -1);
  };
  const int step = random.pick({1, 1, 1, 2, 3, -1, -1, -2});
  return {Form::slice, end(step > 0), end(step < 0), step};
}

std::string spelled(const Subscript& subscript) {
  const auto end = [](std::optional<std::int64_t> at) { return at ? std::to_string(*at) : ""; };
  if (subscript.form == Form::new_axis) return "newaxis";
  if (subscript.form == Form::position) return end(subscript.start);
  return fmt::format("{}:{}:{}", end(subscript.start), end(subscript.stop), subscript.step);
}

Index index_of(const Subscript& subscript) {
  if (subscript.form == Form::new_axis) return newaxis;
  if (subscript.form == Form::position) return *subscript.start;
  return Slice{subscript.start, subscript.stop, subscript.step};
}

Tensor indexed(const Tensor& x, const std::vector<Subscript>& subscripts) {
  const auto at = [&](int i) { return index_of(subscripts[i]); };
  if (subscripts.size() == 1) return x[at(0)];
  if (subscripts.size() == 2) return x[{at(0), at(1), ellipsis}];
  return x[{at(0), at(1), at(2)}];
}

}  // namespace

void add_subscript(Draft& draft) {
  const int node = draft.pick_tensor();
  std::vector<Subscript> subscripts(draft.random.between(1, kMostSubscripts));
  std::vector<std::string> texts;
  for (Subscript& subscript : subscripts) {
    subscript = random_subscript(draft.random);
    texts.push_back(spelled(subscript));
  }
  const bool leaves_nothing = subscripted(draft.graph.estimate(node, 1), subscripts).values.empty();
  if (leaves_nothing && !draft.random.one_in(4)) throw Refused("empty results should be rare");
  draft.graph.add({fmt::format("[{}] of", fmt::join(texts, ", ")),
                   {node},
                   [=](const Tensors& x) { return indexed(x[0], subscripts); },
                   [=](const Arrays& x) { return Expected{subscripted(x[0], subscripts)}; }});
}

void add_broadcast(Draft& draft) {
  draft.graph.add({"broadcast_to the shape of the second:",
                   {draft.pick_tensor(), draft.pick_tensor()},
                   [](const Tensors& x) { return broadcast_to(x[0], x[1].shape()); },
                   [](const Arrays& x) { return Expected{broadcast(x[0], x[1].shape)}; }});
}

}  // namespace jit::test
