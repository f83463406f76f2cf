#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <jit/creation.h>

#include "numerics/graph/moves.h"

// Each takes its sizes from an operand, so that they are symbolic when the operand's are.

namespace jit::test {

void add_full(Draft& draft) {
  const DType dtype = draft.pick_dtype();
  draft.graph.add(
      {"full_like",
       {draft.pick_tensor(), draft.add_scalar(draft.pick_dtype())},
       [=](const Tensors& x) { return full_like(x[0], x[1], dtype); },
       [=](const Arrays& x) { return Expected{broadcast(cast(x[1], dtype), x[0].shape)}; }});
}

void add_arange(Draft& draft) {
  const DType dtype = draft.pick_dtype();
  if (dtype == bool_) throw Refused("bools do not count");
  const std::int64_t start = draft.random.between(-3, 3);
  const std::int64_t step = draft.random.pick({1, 1, 2, -1, -3});
  const auto build = [=](const Tensors& x) {
    return arange(start, x[0].shape().back() * step + start, step, dtype);
  };
  const auto evaluate = [=](const Arrays& x) {
    return Expected{tabulate(dtype, {x[0].shape.back()}, [&](const Ints& at) {
      return cast(start + at[0] * step, int64, dtype);
    })};
  };
  draft.graph.add({fmt::format("arange from {} by {} along", start, step),
                   {draft.pick_tensor(1)},
                   build,
                   evaluate});
}

void add_linspace(Draft& draft) {
  const DType dtype = is_float(draft.home) ? draft.home : draft.random.pick(kFloatDTypes);
  const auto start = static_cast<double>(draft.random.uniform(-4, 4));
  const auto stop = static_cast<double>(draft.random.uniform(-4, 4));
  const bool endpoint = !draft.random.one_in(3);
  const auto build = [=](const Tensors& x) {
    return linspace(start, stop, x[0].shape().back(), dtype, {}, endpoint);
  };
  const auto evaluate = [=](const Arrays& x) {
    const std::int64_t size = x[0].shape.back();
    const Real step = (Real{stop} - start) / std::max<std::int64_t>(endpoint ? size - 1 : size, 1);
    Expected expected{
        tabulate(dtype, {size}, [&](const Ints& at) { return start + at[0] * step; })};
    // It is computed in f64, where points near 0 cancel, and then rounded.
    const Real error = 4 * ulp(std::max(std::abs(start), std::abs(stop)), float64);
    expected.may_cancel = true;
    for (const Real point : expected.truth.values) {
      expected.tolerances.push_back(error + ulp(point, dtype) / 2);
    }
    return expected;
  };
  draft.graph.add({fmt::format("linspace [{}, {}{} along", start, stop, endpoint ? ']' : ')'),
                   {draft.pick_tensor(1)},
                   build,
                   evaluate});
}

void add_eye(Draft& draft) {
  const DType dtype = draft.pick_dtype();
  const std::int64_t k = draft.random.between(-2, 2);
  const auto build = [=](const Tensors& x) {
    const Shape shape = x[0].shape();
    return eye(shape.end()[-2], shape.back(), k, dtype);
  };
  const auto evaluate = [=](const Arrays& x) {
    const Ints shape(x[0].shape.end() - 2, x[0].shape.end());
    return Expected{tabulate(dtype, shape, [&](const Ints& at) { return at[1] - at[0] == k; })};
  };
  draft.graph.add({fmt::format("eye {} like", k), {draft.pick_tensor(2)}, build, evaluate});
}

void add_triangle(Draft& draft) {
  const bool lower = draft.random.one_in(2);
  const std::int64_t k = draft.random.between(-2, 2);
  const auto build = [=](const Tensors& x) { return lower ? tril(x[0], k) : triu(x[0], k); };
  const auto evaluate = [=](const Arrays& x) {
    return Expected{tabulate(x[0].dtype, x[0].shape, [&](const Ints& at) {
      const std::int64_t diagonal = at.back() - at.end()[-2];
      return (lower ? diagonal <= k : diagonal >= k) ? x[0].at(at) : 0;
    })};
  };
  draft.graph.add({fmt::format("{} {} of", lower ? "tril" : "triu", k),
                   {draft.pick_tensor(2)},
                   build,
                   evaluate});
}

}  // namespace jit::test
