#include <numeric>

#include "frontends/cpp/contraction.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"

namespace jit {

using namespace detail;

namespace {

using Operands = std::span<const Tensor>;

[[noreturn]] void mismatch(Operands in, std::string_view cause) {
  fail("shapes {} and {} do not match: {}", describe(shape_of(in[0])), describe(shape_of(in[1])),
       cause);
}

void require_inner_size(Operands in, const Size& a, const Size& b) {
  if (assumptions().require_equal(a, b, op_line())) return;
  const auto bare = [](const Size& size) {
    const std::string text = describe({size});
    return text.substr(1, text.size() - 2);
  };
  mismatch(in, fmt::format("the inner sizes are {} and {}", bare(a), bare(b)));
}

/// The sum of products over the last axis, with the others broadcast.
Tensor dot(const Tensor& a, const Tensor& b, DType dtype) {
  const DType wide = working_dtype(dtype);
  return sum(a.astype(dtype).astype(wide) * b.astype(dtype).astype(wide), -1, wide).astype(dtype);
}

Tensor matrix_product(Trace& trace, Operands in) {
  const DType dtype = common_dtype(in);
  if (in[0].ndim() == 0 || in[1].ndim() == 0) mismatch(in, "each needs an axis; scale with *");
  const Tensor a = in[0].ndim() == 1 ? expand_dims(in[0], 0) : in[0];
  const Tensor b = in[1].ndim() == 1 ? expand_dims(in[1], 1) : in[1];
  const Sizes left = shape_of(a);
  const Sizes right = shape_of(b);
  require_inner_size(in, left.back(), right.end()[-2]);
  if (in[0].ndim() == 1 && in[1].ndim() == 1) return dot(in[0], in[1], dtype);
  Sizes batch(left.begin(), left.end() - 2);
  if (!broadcast_with(trace.sizes(), batch, {right.begin(), right.end() - 2}, op_line()))
    mismatch(in, "the batch axes do not broadcast");
  const auto batched = [&](const Size& rows, const Size& columns) {
    Sizes shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return sizes_of(dims_of(shape));
  };
  batched(left.end()[-2], right.back());  // fails if it overflows

  const auto operand = [&](const Tensor& x, const Sizes& shape) {
    return broadcast(trace, trace.lift(x.astype(dtype)), batched(shape.end()[-2], shape.back()));
  };
  Tensor result = is_float(dtype)
                      ? Access::make(trace.matmul(operand(a, left), operand(b, right)))
                      : dot(expand_dims(a, -2), expand_dims(matrix_transpose(b), -3), dtype);
  if (in[0].ndim() == 1) result = squeeze(result, -2);
  return in[1].ndim() == 1 ? squeeze(result, -1) : result;
}

Tensor contract_axes(const Tensor& a, const Tensor& b, const AxisList& of_a, const AxisList& of_b) {
  const Op op{"tensordot", op_line(), spell(of_a) + spell(of_b)};
  return run_formula(op, {a, b}, [&](Trace&, Operands in) {
    if (of_a.size() != of_b.size())
      mismatch(in, fmt::format("the axes {} and {} differ in number", spell(of_a), spell(of_b)));
    Labelled left{in[0], Labels(a.ndim())};
    Labelled right{in[1], Labels(b.ndim())};
    std::iota(left.labels.begin(), left.labels.end(), 0);
    std::iota(right.labels.begin(), right.labels.end(), a.ndim());
    for (std::size_t i = 0; i < of_a.size(); ++i) {
      require_inner_size(in, shape_of(in[0])[of_a[i]], shape_of(in[1])[of_b[i]]);
      right.labels[of_b[i]] = of_a[i];
    }
    Labels output = left.labels;
    output.insert(output.end(), right.labels.begin(), right.labels.end());
    std::erase_if(output, [&](std::int64_t label) { return contains(of_a, label); });
    return contract({left, right}, output);
  });
}

}  // namespace

Tensor matmul(const Operand& a, const Operand& b) {
  return run_formula({"matmul", Access::where(a)}, {Access::tensor(a), Access::tensor(b)},
                     matrix_product);
}

Tensor vecdot(const Operand& a, const Operand& b, Axis axis) {
  const Op op{"vecdot", Access::where(a), std::to_string(axis.value)};
  return run_formula(op, {Access::tensor(a), Access::tensor(b)}, [&](Trace& trace, Operands in) {
    const Tensor left = moveaxis(in[0], axis, -1);
    const Tensor right = moveaxis(in[1], axis, -1);
    require_inner_size(in, shape_of(left).back(), shape_of(right).back());
    if (Sizes shape = shape_of(left);
        !broadcast_with(trace.sizes(), shape, shape_of(right), op_line()))
      mismatch(in, "the other axes do not broadcast");
    return dot(left, right, common_dtype(in));
  });
}

Tensor tensordot(const Operand& a, const Operand& b, Axis count) {
  return as_op("tensordot", a, [&](const Tensor& left, const Sizes& shape) {
    const Tensor& right = Access::tensor(b);
    if (count.value < 0 || count.value > std::min(left.ndim(), right.ndim())) {
      fail("cannot contract {} axes of shapes {} and {}", count.value, describe(shape),
           describe(shape_of(right)));
    }
    AxisList last(count.value);
    AxisList first(count.value);
    std::iota(last.begin(), last.end(), left.ndim() - count.value);
    std::iota(first.begin(), first.end(), 0);
    return contract_axes(left, right, last, first);
  });
}

Tensor tensordot(const Operand& a, const Operand& b, const std::pair<Axes, Axes>& axes) {
  return as_op("tensordot", a, [&](const Tensor& left, const Sizes& shape) {
    const Tensor& right = Access::tensor(b);
    return contract_axes(left, right, axes_in(listed(axes.first), shape),
                         axes_in(listed(axes.second), shape_of(right)));
  });
}

}  // namespace jit
