#include <algorithm>

#include <fmt/format.h>
#include <jit/attention.h>
#include <jit/nn.h>

#include "numerics/graph/moves.h"
#include "numerics/reference/bounded.h"
#include "numerics/reference/layers.h"

namespace jit::test {
namespace {

/// Values from 0 to 1.
int add_probabilities(Draft& draft, int model) {
  const DType dtype = draft.dtype(model);
  Arrays values;
  for (int call = 0; call < draft.graph.calls(); ++call) {
    values.push_back(tabulate(dtype, draft.graph.estimate(model, call).shape, [&](const Ints&) {
      return round_to(draft.random.uniform(0, 1), dtype);
    }));
  }
  return draft.add_input(std::move(values));
}

}  // namespace

void add_activation(Draft& draft) {
  const int node = floating(draft, draft.pick_tensor());
  const Activation activation = draft.random.pick(all_activations());
  draft.graph.add({std::string(activation.name),
                   {node},
                   [=](const Tensors& x) { return activation.apply(x[0]); },
                   [=](const Arrays& x) { return activated(activation.name, x[0]); }});
}

void add_softmax(Draft& draft) {
  const int node = floating(draft, draft.pick_tensor(1));
  const int axis = draft.random.one_in(2) ? draft.rank(node) - 1 : draft.pick_axis(node);
  const int spelling = draft.spelled(axis, draft.rank(node));
  const bool logarithmic = draft.random.one_in(2);
  const char* name = logarithmic ? "log_softmax" : "softmax";
  const auto build = [=](const Tensors& x) {
    return logarithmic ? nn::log_softmax(x[0], spelling) : nn::softmax(x[0], spelling);
  };
  draft.graph.add({fmt::format("{} on {}", name, axis),
                   {node},
                   build,
                   [=](const Arrays& x) { return softened(name, x[0], axis); },
                   true});
}

void add_norm(Draft& draft) {
  std::vector<int> operands{floating(draft, draft.pick_tensor(1))};
  const bool centres = draft.random.one_in(2);
  Extents last = draft.extents(operands[0]);
  last.erase(last.begin(), last.end() - (last.size() > 1 && draft.random.one_in(4) ? 2 : 1));
  for (auto more = draft.random.between(0, centres ? 2 : 1); more > 0; --more) {
    operands.push_back(operand_of(draft, draft.dtype(operands[0]), last));
  }
  const char* name = centres ? "layer_norm" : "rms_norm";
  const auto build = [=](const Tensors& x) {
    const auto optional = [&](std::size_t i) {
      return i < x.size() ? std::optional<Operand>(x[i]) : std::nullopt;
    };
    return centres ? nn::layer_norm(x[0], optional(1), optional(2))
                   : nn::rms_norm(x[0], optional(1));
  };
  draft.graph.add(
      {name, operands, build, [=](const Arrays& x) { return normalised(name, x); }, true});
}

void add_loss(Draft& draft) {
  const int logits = floating(draft, draft.pick_tensor(1));
  const double smoothing = draft.random.pick({0.0, 0.0, 0.125});
  if (draft.random.one_in(3)) {
    draft.graph.add(
        {fmt::format("binary_cross_entropy smoothed by {}", smoothing),
         {logits, add_probabilities(draft, logits)},
         [=](const Tensors& x) {
           return nn::binary_cross_entropy_with_logits(x[0], x[1], smoothing);
         },
         [=](const Arrays& x) { return binary_cross_entropy_of(x[0], x[1], smoothing); },
         true});
    return;
  }
  const int axis = draft.pick_axis(logits);
  Extents others = draft.extents(logits);
  const Ints classes = others[axis];
  others.erase(others.begin() + axis);
  const int labels = draft.random.one_in(4) ? add_probabilities(draft, logits)
                                            : add_indices(draft, others, classes);
  draft.graph.add({fmt::format("cross_entropy on {} smoothed by {}", axis, smoothing),
                   {logits, labels},
                   [=](const Tensors& x) { return nn::cross_entropy(x[0], x[1], smoothing, axis); },
                   [=](const Arrays& x) { return cross_entropy_of(x[0], x[1], axis, smoothing); },
                   true});
}

void add_attention(Draft& draft) {
  int queries = draft.pick_tensor(3);
  // The reference does not say where a half type rounds.
  const DType dtype = working_dtype(draft.dtype(queries));
  if (dtype != draft.dtype(queries)) queries = draft.graph.add(cast_node(queries, dtype));
  Extents keys = draft.extents(queries);
  if (draft.random.one_in(3)) std::ranges::fill(keys.end()[-3], 1);
  if (draft.random.one_in(2)) keys.end()[-2] = draft.random.pick(draft.axes);
  Extents values = keys;
  if (draft.random.one_in(2)) values.back() = draft.random.pick(draft.axes);
  const bool causal = draft.random.one_in(2);
  const double scale = draft.random.pick({0.125, 0.3});
  draft.graph.add({fmt::format("{}attention scaled by {}", causal ? "causal " : "", scale),
                   {queries, operand_of(draft, dtype, keys), operand_of(draft, dtype, values)},
                   [=](const Tensors& x) {
                     return nn::attention(x[0], x[1], x[2], {.causal = causal, .scale = scale});
                   },
                   [=](const Arrays& x) { return attended(x[0], x[1], x[2], scale, causal); },
                   true});
}

}  // namespace jit::test
