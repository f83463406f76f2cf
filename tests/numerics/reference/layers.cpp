#include "numerics/reference/layers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "numerics/reference/lookup.h"
#include "numerics/reference/reduction.h"

namespace jit::test {
namespace {

#define FUNCTION(name)                                      \
  Bounded name(const Bounded& x) {                          \
    return through([](Real v) { return std::name(v); }, x); \
  }
FUNCTION(erf)
FUNCTION(exp)
FUNCTION(log)
FUNCTION(log1p)
FUNCTION(tanh)

Bounded rsqrt(const Bounded& x) {
  return through([](Real v) { return 1 / std::sqrt(v); }, x);
}

Bounded sigmoid(const Bounded& x) {
  const Bounded small = exp(x.value < 0 ? x : -x);
  return (x.value < 0 ? small : x.constant(1)) / (x.constant(1) + small);
}

Bounded activation(std::string_view name, const Bounded& x) {
  if (name == "relu") return x.value <= 0 ? x.constant(0) : x;
  if (name == "sigmoid") return sigmoid(x);
  if (name == "silu") return x * sigmoid(x);
  const Bounded odd = name == "gelu" ? erf(x * x.constant(1 / std::numbers::sqrt2_v<Real>))
                                     : tanh(x.constant(std::sqrt(2 / std::numbers::pi_v<Real>)) *
                                            (x + x.constant(0.044715L) * x * x * x));
  return x * (x.constant(0.5) * (x.constant(1) + odd));
}

Line softened_line(bool logarithmic, Line shifted, DType dtype) {
  Real largest = -kInf;
  for (const Bounded& x : shifted)
    largest = std::isnan(x.value) ? x.value : std::max(largest, x.value);
  Line powers;
  for (Bounded& x : shifted) {
    x = x - x.constant(largest);
    powers.push_back(exp(x));
  }
  const Bounded total = sum_of(powers, dtype);
  for (std::size_t i = 0; i < shifted.size(); ++i) {
    shifted[i] = logarithmic ? shifted[i] - log(total) : powers[i] / total;
  }
  return shifted;
}

void require_floats(const Array& x, int least_rank) {
  if (!is_float(x.dtype) || x.rank() < least_rank) throw Refused("it needs floats, with axes");
}

}  // namespace

Expected activated(std::string_view name, const Array& x) {
  require_floats(x, 0);
  Line results = exact(x.values, x.dtype);
  for (Bounded& element : results) element = activation(name, element);
  return expectation(x.dtype, x.shape, results);
}

Expected softened(std::string_view name, const Array& x, int axis) {
  require_floats(x, 1);
  Line results;
  for (const Reals& line : lines_of(x, {axis})) {
    const Line row = softened_line(name == "log_softmax", exact(line, x.dtype), x.dtype);
    results.insert(results.end(), row.begin(), row.end());
  }
  Ints shape = without(x.shape, {axis});
  shape.push_back(x.shape[axis]);
  return last_axis_moved(expectation(x.dtype, shape, results), axis);
}

Expected normalised(std::string_view name, const Arrays& operands) {
  const Array& x = operands[0];
  require_floats(x, 1);
  AxisList axes{x.rank() - 1};
  while (operands.size() > 1 && std::ssize(axes) < operands[1].rank())
    axes.push_back(axes.back() - 1);
  const bool centres = name == "layer_norm";
  const Real epsilon = centres ? 1e-5 : ulp(1, working_dtype(x.dtype));

  Line results;
  for (const Reals& line : lines_of(x, axes)) {
    const Line row = centres ? centred(exact(line, x.dtype), x.dtype) : exact(line, x.dtype);
    const Bounded squares = sum_of_squares(row, x.dtype);
    const Bounded factor =
        rsqrt(squares / squares.constant(std::ssize(row)) + squares.constant(epsilon));
    for (std::size_t i = 0; i < row.size(); ++i) {
      Bounded y = row[i] * factor;
      if (operands.size() > 1) y = y * y.constant(operands[1].values.at(i));
      if (operands.size() > 2) y = y + y.constant(operands[2].values.at(i));
      results.push_back(y);
    }
  }
  return expectation(x.dtype, x.shape, results);
}

Expected cross_entropy_of(const Array& logits, const Array& labels, int axis, Real smoothing) {
  require_floats(logits, 1);
  const DType dtype = logits.dtype;
  const bool is_soft = is_float(labels.dtype);
  const std::vector<Reals> rows = lines_of(logits, {axis});
  const std::vector<Reals> targets =
      is_soft ? lines_of(labels, {axis})
              : lines_of(one_hot_of(labels, logits.shape[axis], dtype), {labels.rank()});

  Line losses;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Line logs = softened_line(true, exact(rows[i], dtype), dtype);
    Sum picked(dtype);
    for (std::size_t k = 0; k < logs.size(); ++k) {
      // A class of no weight may be masked by -inf.
      if (targets[i][k] != 0) picked.add(logs[k] * logs[k].constant(targets[i][k]));
    }
    const Bounded hard = picked.total();
    const Bounded share = hard.constant(smoothing);
    losses.push_back(smoothing == 0
                         ? -hard
                         : -((hard.constant(1) - share) * hard + share * mean_of(logs, dtype)));
  }
  return expectation(dtype, {}, {mean_of(losses, dtype)});
}

Expected binary_cross_entropy_of(const Array& logits, const Array& targets, Real smoothing) {
  require_floats(logits, 0);
  Line losses = exact(logits.values, logits.dtype);
  for (std::size_t i = 0; i < losses.size(); ++i) {
    const Bounded x = losses[i];
    const Bounded share = x.constant(smoothing);
    const Bounded target =
        x.constant(targets.values.at(i)) * (x.constant(1) - share) + share * x.constant(0.5);
    const Bounded magnitude = x.value < 0 ? -x : x;
    const Bounded miss = x.value < 0 ? target : x.constant(1) - target;
    losses[i] = (miss.value == 0 ? miss : miss * magnitude) + log1p(exp(-magnitude));
  }
  return expectation(logits.dtype, {}, {mean_of(losses, logits.dtype)});
}

Expected attended(const Array& q, const Array& k, const Array& v, Real scale, bool causal) {
  const DType dtype = q.dtype;
  Ints shape = q.shape;
  shape.back() = v.shape.back();
  const std::int64_t keys = k.shape.end()[-2];
  if (std::max(size_of(q.shape), size_of(shape)) * keys > 300'000) throw Refused("too many keys");
  // Whether an infinity that is masked meets its zero depends on the tiles.
  const auto is_tame = [](Real x) { return std::abs(x) < 1e6; };
  for (const Array* x : {&q, &k, &v}) {
    if (!std::ranges::all_of(x->values, is_tame))
      return expectation(dtype, shape, Line(size_of(shape), {0, dtype, kInf}));
  }

  Line results;
  for_each_position(without(shape, {q.rank() - 1}, true), [&](const Ints& query) {
    const auto element = [&](const Array& x, std::int64_t row, std::int64_t column) {
      Ints at = query;
      at.end()[-3] %= x.shape.end()[-3];
      at.end()[-2] = row;
      at.back() = column;
      return Bounded{x.at(at), dtype};
    };
    const std::int64_t own = query.end()[-2];
    Line scores(causal ? std::min(own + 1, keys) : keys);
    for (std::int64_t key = 0; Bounded& score : scores) {
      Sum sum(dtype);
      for (std::int64_t i = 0; i < q.shape.back(); ++i)
        sum.add(element(q, own, i) * element(k, key, i));
      score = sum.total() * sum.total().constant(scale);
      ++key;
    }
    const Line weights = softened_line(false, scores, dtype);
    for (std::int64_t column = 0; column < shape.back(); ++column) {
      Sum sum(dtype);
      for (std::int64_t key = 0; const Bounded& weight : weights)
        sum.add(weight * element(v, key++, column));
      results.push_back(sum.total());
    }
  });
  return expectation(dtype, shape, results);
}

}  // namespace jit::test
