// The composites whose bodies would give a gradient that is wrong at a kink, not finite, or slow.

#include <algorithm>
#include <numbers>
#include <numeric>

#include "frontends/cpp/channel_norms.h"
#include "frontends/cpp/gradients/rules.h"
#include "frontends/cpp/layers.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/reduction.h"

namespace jit::detail {
namespace {

using In = const Tensor&;

/// Makes a rule of a formula for y = f(x).
template <Tensor (*Formula)(In g, In x, In y, const AxisList& parameters)>
Cotangent unary(const Applied& op, std::size_t /*operand*/, In g) {
  return Formula(widened(g), widened(op.in[0]), widened(op.out), op.parameters);
}

Cotangent none(const Applied&, std::size_t, In) { return std::nullopt; }

/// The next layer keeps y in any case.
Tensor relu(In g, In /*x*/, In y, const AxisList&) { return where(y > 0, g, 0); }

Tensor sigmoid(In g, In /*x*/, In y, const AxisList&) { return g * (y * (1 - y)); }

Tensor silu(In g, In x, In /*y*/, const AxisList&) {
  const Tensor gate = nn::sigmoid(x);
  return g * (gate * (1 + x * (1 - gate)));
}

Tensor gelu(In g, In x, In /*y*/, const AxisList& is_by_tanh) {
  using std::numbers::sqrt2;
  if (is_by_tanh[0] == 0) {
    const Tensor density = exp(-0.5 * x * x) * (std::numbers::inv_sqrtpi / sqrt2);
    return g * (0.5 * (1 + erf(x * (sqrt2 / 2))) + x * density);
  }
  const Tensor near = clip(x, -20, 20);  // beyond, the slope is 0 or 1 and the cube may overflow
  const Tensor t = tanh(near * (kGeluSlope + kGeluSlope * kGeluCubic * square(near)));
  const Tensor rate = kGeluSlope + 3 * kGeluSlope * kGeluCubic * square(near);
  return g * (0.5 * (1 + t) * (1 + near * (1 - t) * rate));
}

Tensor softmax(In g, In /*x*/, In y, const AxisList& axes) {
  return y * (g - sum(g * y, axes, true));
}

Tensor log_softmax(In g, In /*x*/, In y, const AxisList& axes) {
  return g - exp(y) * sum(g, axes, true);
}

/// Like `abs`, a deviation has a kink at 0.
Tensor deviation(In g, In /*variance*/, In y, const AxisList&) {
  return where(y == 0, 0, 0.5 * g / where(y == 0, 1, y));
}

/// The operands are x and eps, and then the scale and the bias if the parameters say so.
template <bool Centres>
Cotangent norm(const Applied& op, std::size_t operand, In narrow) {
  const Tensor g = widened(narrow);
  const Tensor x = op.in[0].astype(g.dtype());
  const AxisList axes = normalized_axes(shape_of(x), std::span(op.in).subspan(2));
  const auto [unit, inverse_spread] = normalized(x, axes, op.in[1].astype(g.dtype()), Centres);
  const bool has_scale = op.parameters[0] != 0;
  if (operand >= 2) {
    AxisList rows(axes[0]);
    std::iota(rows.begin(), rows.end(), 0);
    return sum(operand == 2 && has_scale ? g * unit : g, rows);
  }

  const Tensor of_unit = has_scale ? g * op.in[2].astype(g.dtype()) : g;
  if (operand == 1) return -0.5 * sum(of_unit * unit * square(inverse_spread));
  const Tensor across = of_unit - unit * mean(of_unit * unit, axes, true);
  return inverse_spread * (Centres ? across - mean(of_unit, axes, true) : across);
}

/// Only where the second operand is true do elements share in a tie.
Cotangent masked_max(const Applied& op, std::size_t /*operand*/, In g) {
  const Tensor& x = op.in[0];
  const AxisList& axes = op.parameters;
  const Tensor wins = ((x == expand_dims(op.out, axes)) | isnan(x)) & op.in[1];
  // Apart from g, the shares can be stored by the kernel that finds the maxima.
  const Tensor share = 1 / maximum(sum(wins, axes, widened(g).dtype()), 1);
  const auto at_each = [&](In y) { return broadcast_to(expand_dims(y, axes), x.shape()); };
  return where(wins, at_each(widened(g)) * at_each(share), 0);
}

/// The operands of a loss are the logits, the labels and any smoothing.
std::optional<Tensor> smoothing_of(const Applied& op, DType dtype) {
  return op.in.size() > 2 ? std::optional(op.in[2].astype(dtype)) : std::nullopt;
}

Cotangent cross_entropy(const Applied& op, std::size_t operand, In narrow) {
  const DType dtype = widened(narrow).dtype();
  const Tensor x = op.in[0].astype(dtype);
  const int axis = static_cast<int>(op.parameters[0]);
  Shape rows = x.shape();
  const Tensor classes = Tensor(std::exchange(rows[axis], 1)).astype(dtype);
  const Tensor g = widened(narrow) / dim_of(product(sizes_of(rows)), op_line());
  const bool is_soft = is_float(op.in[1].dtype());
  const Tensor labels = (is_soft ? op.in[1] : is_label(op.in[1], shape_of(x), axis)).astype(dtype);
  const std::optional<Tensor> smoothing = smoothing_of(op, dtype);

  if (operand == 1) return (smoothing ? *smoothing - 1 : -1) * g * nn::log_softmax(x, axis);
  if (operand == 2) return g * sum((labels - 1 / classes) * nn::log_softmax(x, axis));
  const Tensor wanted = smoothing ? (1 - *smoothing) * labels + *smoothing / classes : labels;
  const Tensor given = nn::softmax(x, axis);
  return g * ((is_soft ? given * sum(wanted, axis, true) : given) - wanted);
}

Cotangent binary_cross_entropy(const Applied& op, std::size_t operand, In narrow) {
  const DType dtype = widened(narrow).dtype();
  const Tensor x = op.in[0].astype(dtype);
  const Tensor g = widened(narrow) / x.size();
  const Tensor target = op.in[1].astype(dtype);
  const std::optional<Tensor> smoothing = smoothing_of(op, dtype);

  if (operand == 1) return (smoothing ? *smoothing - 1 : -1) * g * x;
  if (operand == 2) return g * sum(x * (target - 0.5));
  return g * (nn::sigmoid(x) - (smoothing ? target + *smoothing * (0.5 - target) : target));
}

constexpr std::pair<std::string_view, Rule> kRules[] = {
    {"stop_gradient", none},
    {"relu", unary<relu>},
    {"sigmoid", unary<sigmoid>},
    {"silu", unary<silu>},
    {"gelu", unary<gelu>},
    {"softmax", unary<softmax>},
    {"masked_softmax", unary<softmax>},
    {"log_softmax", unary<log_softmax>},
    {"deviation", unary<deviation>},
    {"masked_max", masked_max},
    {"layer_norm", norm<true>},
    {"rms_norm", norm<false>},
    {"batch_norm_training", batch_norm_gradient},
    {"cross_entropy", cross_entropy},
    {"binary_cross_entropy_with_logits", binary_cross_entropy},
};

}  // namespace

Rule rule_of_composite(std::string_view name) {
  for (const auto& [known, rule] : kRules) {
    if (known == name) return rule;
  }
  return nullptr;
}

}  // namespace jit::detail
