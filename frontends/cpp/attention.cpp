// Attention is a plain formula. What spares the CPU its scores is in passes/scores.h.

#include "frontends/cpp/attention.h"

#include <algorithm>
#include <cmath>

#include <jit/attention.h>
#include <jit/random.h>

#include "frontends/cpp/composite.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/reduction.h"

namespace jit {

using namespace detail;

namespace {

template <class... Arguments>
[[noreturn]] void mismatch(Operands in, fmt::format_string<Arguments...> cause,
                           Arguments&&... arguments) {
  fail("q {}, k {} and v {} do not match: {}", describe(shape_of(in[0])), describe(shape_of(in[1])),
       describe(shape_of(in[2])), fmt::format(cause, std::forward<Arguments>(arguments)...));
}

void check_operands(Operands in) {
  if (std::ranges::any_of(in.first(3), [](const Tensor& x) { return x.ndim() < 2; }))
    mismatch(in, "each needs an axis of length and one of depth");
  const auto require_equal = [&](int a, int b, int axis, std::string_view what) {
    const Size first = shape_of(in[a]).end()[axis];
    const Size second = shape_of(in[b]).end()[axis];
    if (assumptions().require_equal(first, second, op_line())) return;
    mismatch(in, "{} are {} and {}", what, assumptions().hint(first), assumptions().hint(second));
  };
  require_equal(0, 1, -1, "the depths of q and k");
  require_equal(1, 2, -2, "the lengths of k and v");
  if (in[1].ndim() > 2 && in[2].ndim() > 2) require_equal(1, 2, -3, "the heads of k and v");
}

/// [batch..., heads, queries, keys]
Sizes scores_shape(Operands in) {
  Sizes shape;
  const Size heads = in[0].ndim() > 2 ? shape_of(in[0]).end()[-3] : 1;
  for (std::size_t i = 0; i < 3; ++i) {
    Sizes own = shape_of(in[i]);
    own.resize(own.size() - 2);
    if (i > 0 && !own.empty() && !assumptions().require_equal(own.back(), heads, op_line())) {
      const std::int64_t groups = dim_of(own.back(), op_line()).value(op_line());
      const std::int64_t count = dim_of(heads, op_line()).value(op_line());
      if (groups == 0 || count % groups != 0)
        mismatch(in, "the {} heads of q do not divide among {}", count, groups);
      own.back() = 1;
    }
    if (!broadcast_with(assumptions(), shape, own, op_line()))
      mismatch(in, "the batch axes do not broadcast");
  }
  shape.insert(shape.end(), {shape_of(in[0]).end()[-2], shape_of(in[1]).end()[-2]});
  return assumptions().resolve(shape);
}

Tensor masked(const Tensor& scores, const Tensor& mask) {
  const Sizes shape = shape_of(scores);
  if (mask.dtype() != bool_ && !is_float(mask.dtype()))
    fail("the mask must be bool or a float, got {}", mask.dtype());
  Sizes both = shape;
  if (!broadcast_with(assumptions(), both, shape_of(mask), op_line()) ||
      assumptions().resolve(both) != assumptions().resolve(shape)) {
    fail("a mask of shape {} does not broadcast to the scores, {}", describe(shape_of(mask)),
         describe(shape));
  }
  return mask.dtype() == bool_ ? where(mask, scores, -INFINITY)
                               : scores + mask.astype(scores.dtype());
}

/// Whether the key is not after the query.
Tensor is_past(const Sizes& shape) {
  const int keys = static_cast<int>(shape.size()) - 1;
  const auto fits = [](const Size& size) {
    return size.constant().value_or(INT64_MAX) < INT32_MAX;
  };
  // Twice as many fit a vector.
  const DType dtype = fits(shape[keys - 1]) && fits(shape[keys]) ? int32 : int64;
  return iota(Size::index(keys), shape).astype(dtype) <=
         iota(Size::index(keys - 1), shape).astype(dtype);
}

/// With the same bits whether or not the depth is symbolic.
Tensor default_scale(const Size& depth, DType dtype) {
  if (const auto known = depth.constant()) return 1 / std::sqrt(std::max<double>(*known, 1));
  return (1 / sqrt(maximum(Tensor(dim_of(depth, op_line())).astype(float64), 1))).astype(dtype);
}

/// The operands are q, k and v, and then the mask and the key if the options have them.
Tensor attend(Operands in, const nn::AttentionOptions& options) {
  check_operands(in);
  const Sizes shape = scores_shape(in);
  const DType dtype = real_dtype(common_dtype(in.first(3)));
  const DType wide = working_dtype(dtype);

  const Tensor products = grouped_matmul(in[0].astype(wide), matrix_transpose(in[1].astype(wide)));
  const Tensor scale = options.scale ? *options.scale : default_scale(shape_of(in[0]).back(), wide);
  Tensor scores = broadcast_to(products * scale, dims_of(shape));
  if (options.mask) scores = masked(scores, in[3]);
  if (options.causal) scores = where(is_past(shape), scores, -INFINITY);
  Tensor weights = options.mask ? masked_softmax(scores) : nn::softmax(scores);
  if (options.dropout > 0) weights = nn::dropout(weights, options.dropout, in.back());
  return grouped_matmul(weights, in[2].astype(wide)).astype(dtype);
}

}  // namespace

Tensor detail::grouped_matmul(const Tensor& a, const Tensor& b) {
  if (a.ndim() < 3 || b.ndim() < 3 || a.shape()[-3] == b.shape()[-3]) return matmul(a, b);
  const std::int64_t groups = b.shape()[-3].value(op_line());
  const std::int64_t heads = a.shape()[-3].value(op_line());
  // The heads of a run become the rows of one matrix.
  Shape shape = a.shape();
  shape[-3] = groups;
  shape[-2] *= heads / groups;
  const Tensor products = matmul(reshape(a, shape), b);
  shape = products.shape();
  shape[-3] = heads;
  shape[-2] = a.shape()[-2];
  return reshape(products, shape);
}

Tensor detail::masked_softmax(const Tensor& scores) {
  const AxisList keys{scores.ndim() - 1};
  return real_composite(
      "masked_softmax", op_line(), {scores}, keys, [&](const Tensor& x, Operands) {
        const Tensor most = reduce(MapKind::maximum, x, keys, true);
        const Tensor weights = exp(x - where(most == -INFINITY, 0, most));
        return weights * where(most == -INFINITY, 0, reciprocal(sum(weights, keys, true)));
      });
}

Tensor nn::attention(const Operand& q, const Operand& k, const Operand& v,
                     const AttentionOptions& options) {
  const Op op{"attention", Access::where(q),
              fmt::format("{} {} {} {} {}", options.mask.has_value(), options.causal,
                          options.scale.has_value(), options.scale.value_or(0), options.dropout)};
  std::vector<Tensor> operands{Access::tensor(q), Access::tensor(k), Access::tensor(v)};
  if (options.mask) operands.push_back(*options.mask);
  if (options.dropout > 0 && options.key) operands.push_back(*options.key);
  return run_formula(op, operands, [&](Trace&, Operands in) {
    if (std::isnan(options.dropout) || options.dropout < 0 || options.dropout > 1)
      fail("dropout must be from 0 to 1, got {}", options.dropout);
    if (options.dropout > 0 && !options.key) fail("dropout of {} needs a key", options.dropout);
    return attend(in, options);
  });
}

}  // namespace jit
