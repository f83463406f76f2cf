#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <jit/linalg.h>

#include "numerics/graph/moves.h"
#include "numerics/reference/contraction.h"

namespace jit::test {
namespace {

int pick_factor(Draft& draft) {
  const int node = draft.pick_tensor(1);
  const bool stays = draft.dtype(node) != bool_ && draft.random.one_in(3);
  return summable(draft, stays ? node : floating(draft, node));
}

/// Leading axes that broadcast with those of `extents`: often none, as for a layer's weights.
Extents batch_beside(Draft& draft, Extents extents) {
  extents.resize(draft.random.one_in(2) ? 0 : std::max<std::size_t>(extents.size(), 2) - 2);
  for (Ints& sizes : extents) {
    if (draft.random.one_in(4)) sizes.assign(sizes.size(), 1);
  }
  if (extents.empty() && draft.random.one_in(8)) extents.push_back(draft.random.pick(draft.axes));
  return extents;
}

void add_epilogue(Draft& draft) {
  const int product = draft.graph.size() - 1;
  if (draft.rank(product) > 0 && draft.random.one_in(2)) {
    const int bias = operand_of(draft, draft.dtype(product), {draft.extents(product).back()});
    draft.graph.add(op_node(op_named("add"), {product, bias}));
  }
  if (draft.random.one_in(3)) {
    const int zero = draft.graph.add(constant_node(number_of(int64, 0), draft.graph.calls()));
    draft.graph.add(op_node(op_named("maximum"), {zero - 1, zero}));
  }
  if (draft.random.one_in(3)) add_meeting_of(draft, draft.graph.size() - 1);
}

}  // namespace

void add_matmul(Draft& draft) {
  const int given = pick_factor(draft);
  const Extents own = draft.extents(given);
  const bool is_left = !draft.random.one_in(3);
  const Ints inner = is_left || own.size() == 1 ? own.back() : own.end()[-2];
  Extents other{inner};
  if (!draft.random.one_in(8)) {
    other = batch_beside(draft, own);
    other.insert(other.end(), {inner, draft.random.pick(draft.axes)});
    if (!is_left) std::swap(other.back(), other.end()[-2]);
  }
  const int partner = operand_of(draft, draft.dtype(given), other);
  draft.graph.add({"matmul", is_left ? std::vector{given, partner} : std::vector{partner, given},
                   [](const Tensors& x) { return matmul(x[0], x[1]); },
                   [](const Arrays& x) { return multiplied(x[0], x[1]); }, true});
  add_epilogue(draft);
}

/// Each letter is in the first operand, the second or both; those in both may be summed.
void add_einsum(Draft& draft) {
  const int given = pick_factor(draft);
  Extents extents = draft.extents(given);
  std::vector<char> first;
  std::vector<char> second;
  std::vector<char> result;
  for (int axis = 0; axis < draft.rank(given); ++axis) {
    const auto letter = static_cast<char>('a' + axis);
    const std::int64_t role = draft.random.between(0, 4);
    first.push_back(letter);
    if (role < 3) second.push_back(letter);
    if (role > 1) result.push_back(letter);
  }
  for (auto own = draft.random.pick({0, 1, 1, 2}); own > 0; --own) {
    second.push_back(static_cast<char>('a' + extents.size()));
    result.push_back(second.back());
    extents.push_back(draft.random.pick(draft.axes));
  }
  if (result.size() == extents.size()) throw Refused("nothing is summed");
  draft.random.shuffle(second);
  draft.random.shuffle(result);

  Extents other;
  for (const char letter : second) other.push_back(extents[letter - 'a']);
  const std::vector<std::string> letters{{first.begin(), first.end()},
                                         {second.begin(), second.end()}};
  const std::string kept(result.begin(), result.end());
  const std::string formula = fmt::format("{}->{}", fmt::join(letters, ","), kept);
  draft.graph.add({"einsum " + formula,
                   {given, operand_of(draft, draft.dtype(given), other)},
                   [=](const Tensors& x) { return einsum(formula, x); },
                   [=](const Arrays& x) { return contracted(x, letters, kept); },
                   true});
  add_epilogue(draft);
}

}  // namespace jit::test
