#include <jit/grad.h>

#include "frontends/cpp/channel_norms.h"
#include "frontends/cpp/gradients/rules.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/reduction.h"

namespace jit::detail {
namespace {

/// The axes that a channel's statistics are taken over.
AxisList across_batch(const Tensor& x) {
  AxisList axes{0};
  for (int axis = 2; axis < x.ndim(); ++axis) axes.push_back(axis);
  return axes;
}

/// Broadcasts a value for each channel to the shape and the dtype of `x`.
Tensor per_channel(const Tensor& values, const Tensor& x) {
  return view(values.astype(x.dtype()), {Size::index(1)}, shape_of(x), op_line());
}

/// The operands that the two forms have in common: x, eps, and any scale and bias.
struct Norm {
  Norm(Operands in, bool has_scale, bool has_bias)
      : dtype(real_dtype(in[0].dtype())),
        x(in[0].astype(working_dtype(dtype))),
        eps(in[1]),
        scale(has_scale ? std::optional(in[2]) : std::nullopt),
        bias(has_bias ? std::optional(in[has_scale ? 3 : 2]) : std::nullopt) {}

  Tensor inverse_spread(const Tensor& variance) const {
    return rsqrt(variance + setting("eps", eps, variance.dtype()));
  }
  Tensor scaled(const Tensor& factor) const {
    return scale ? factor * scale->astype(factor.dtype()) : factor;
  }

  DType dtype;
  Tensor x;
  Tensor eps;
  std::optional<Tensor> scale;
  std::optional<Tensor> bias;
};

/// A batch norm by the batch's own statistics. All but `centred` are for each channel, and in f64.
struct Standardized {
  explicit Standardized(const Norm& norm) : moments(channel_moments(norm.x)) {
    const Tensor rounded = moments.mean.astype(norm.x.dtype());
    centred = norm.x - per_channel(rounded, norm.x);
    residue = moments.mean - rounded.astype(float64);
    inverse_spread = norm.inverse_spread(moments.variance);
    gain = norm.scaled(inverse_spread);
  }

  Moments moments;
  /// Less the mean as x's dtype can hold it. `residue` is the rest of the mean.
  Tensor centred;
  Tensor residue;
  Tensor inverse_spread;
  Tensor gain;
};

Tensor by_batch(const Norm& norm) {
  const Standardized own(norm);
  Tensor offset = -own.residue * own.gain;
  if (norm.bias) offset += norm.bias->astype(float64);
  return (own.centred * per_channel(own.gain, norm.x) + per_channel(offset, norm.x))
      .astype(norm.dtype);
}

// Only the gain is costly, and if its operands are captured it is computed once.
Tensor by_running(const Norm& norm, const Tensor& mean, const Tensor& variance) {
  const Tensor& x = norm.x;
  const Tensor gain = norm.scaled(norm.inverse_spread(variance.astype(x.dtype())));
  const Tensor result = (x - per_channel(mean, x)) * per_channel(gain, x);
  return (norm.bias ? result + per_channel(*norm.bias, x) : result).astype(norm.dtype);
}

void check_per_channel(std::string_view name, const Tensor& values, const Tensor& x) {
  const Sizes shape = shape_of(x);
  if (shape.size() < 2) fail("x must be [batch, channels, ...], got shape {}", describe(shape));
  if (!assumptions().require_equal(shape_of(values), {shape[1]}, op_line())) {
    fail("the {} must have shape {}, for the channels of shape {}, got {}", name,
         describe({shape[1]}), describe(shape), describe(shape_of(values)));
  }
}

/// Those of a Norm, and then the running mean and variance.
std::vector<Tensor> checked_operands(const Tensor& x, const nn::RunningStats& running,
                                     const std::optional<Operand>& scale,
                                     const std::optional<Operand>& bias, const Operand& eps) {
  std::vector<Tensor> operands{x, Access::tensor(eps)};
  const auto add = [&](std::string_view name, const Tensor& values) {
    check_per_channel(name, values, x);
    operands.push_back(values);
  };
  if (scale) add("scale", Access::tensor(*scale));
  if (bias) add("bias", Access::tensor(*bias));
  add("running mean", running.mean);
  add("running variance", running.variance);
  return operands;
}

Tensor moved_towards(const Tensor& running, const Tensor& latest, const Tensor& momentum) {
  const Tensor share = setting("momentum", momentum, float64);
  const Tensor moved = (1 - share) * running.astype(float64) + share * latest;
  return stop_gradient(moved.astype(real_dtype(running.dtype())));
}

/// The operands are those of `checked_operands`, and the momentum.
std::vector<Tensor> train(Operands in, bool has_scale, bool has_bias) {
  const Norm norm(in, has_scale, has_bias);
  const Tensor& mean = in.end()[-3];
  const Tensor& variance = in.end()[-2];
  Sizes others = shape_of(norm.x);
  others[1] = 1;
  if (!assumptions().decide(product(others) - 2, Relation::nonnegative, op_line())) {
    if (assumptions().decide(product(others), Relation::zero, op_line()))
      return {norm.x.astype(norm.dtype), mean, variance};
    fail("needs more than one value for each channel, got shape {}", describe(shape_of(norm.x)));
  }

  const Tensor y = composite("batch_norm_training", op_line(), {in.begin(), in.end() - 3},
                             {has_scale ? 1 : 0, has_bias ? 1 : 0}, [&](Operands own) {
                               return by_batch(Norm(own, has_scale, has_bias));
                             });
  const Moments moments = channel_moments(norm.x);
  const Tensor count = count_along(norm.x, across_batch(norm.x)).astype(float64);
  return {y, moved_towards(mean, moments.mean, in.back()),
          moved_towards(variance, moments.variance * (count / (count - 1)), in.back())};
}

}  // namespace

// About one of a channel's n values, the mean square is at most n times the variance. So f64 has
// digits to spare for narrower data, however far from zero that lies.
Moments channel_moments(const Tensor& x) {
  const AxisList axes = across_batch(x);
  Sizes first(x.ndim(), 0);
  first[1] = Size::index(0);
  const Tensor guess = stop_gradient(
      x.dtype() == float64 ? mean(x, axes) : view(x, first, {shape_of(x)[1]}, op_line()));
  const Tensor origin = where(isfinite(guess), guess, 0).astype(float64);

  const Tensor wide = x.astype(float64);
  const Tensor distance = wide - per_channel(origin, wide);
  // In this order the planner meets first the sum that is needed sooner, and adds the other to it.
  const Tensor mean_square = mean(square(distance), axes);
  const Tensor offset = mean(distance, axes);
  return {origin + offset, mean_square - square(offset)};
}

// One pass takes two sums, which give the gradients of the scale and the bias. One more gives x's.
std::optional<Tensor> batch_norm_gradient(const Applied& op, std::size_t operand,
                                          const Tensor& narrow) {
  const Norm norm(op.in, op.parameters[0] != 0, op.parameters[1] != 0);
  const Tensor g = narrow.astype(norm.x.dtype());
  const AxisList axes = across_batch(g);
  const Standardized own(norm);
  const Tensor of_bias = sum(g, axes).astype(float64);
  const Tensor of_scale =
      (sum(g * own.centred, axes).astype(float64) - own.residue * of_bias) * own.inverse_spread;
  if (operand >= 2) return operand == 2 && norm.scale ? of_scale : of_bias;
  if (operand == 1) return -0.5 * sum(of_scale * own.gain * own.inverse_spread);

  const Tensor count = count_along(g, axes).astype(float64);
  const Tensor slope = of_scale * own.inverse_spread / count;
  const Tensor level = of_bias / count - own.residue * slope;
  return (g - per_channel(level, g) - own.centred * per_channel(slope, g)) *
         per_channel(own.gain, g);
}

}  // namespace jit::detail

namespace jit::nn {

using namespace detail;

Tensor batch_norm(const Operand& x, const RunningStats& running,
                  const std::optional<Operand>& scale, const std::optional<Operand>& bias,
                  const Operand& eps) {
  return as_op("batch_norm", x, [&](const Tensor& source, const Sizes&) {
    return composite("batch_norm", op_line(), checked_operands(source, running, scale, bias, eps),
                     {scale ? 1 : 0, bias ? 1 : 0}, [&](Operands in) {
                       const Norm norm(in, scale.has_value(), bias.has_value());
                       return by_running(norm, in.end()[-2], in.back());
                     });
  });
}

std::pair<Tensor, RunningStats> batch_norm_training(const Operand& x, const RunningStats& running,
                                                    const std::optional<Operand>& scale,
                                                    const std::optional<Operand>& bias,
                                                    const Operand& eps, const Operand& momentum) {
  return as_op("batch_norm_training", x, [&](const Tensor& source, const Sizes&) {
    std::vector<Tensor> operands = checked_operands(source, running, scale, bias, eps);
    operands.push_back(Access::tensor(momentum));
    const Op op{"batch_norm_training", op_line(), spell({scale ? 1 : 0, bias ? 1 : 0})};
    const std::vector<Tensor> results = run_formulas(
        op, operands, [&](Operands in) { return train(in, scale.has_value(), bias.has_value()); });
    return std::pair(results[0], RunningStats{results[1], results[2]});
  });
}

}  // namespace jit::nn
