#include "numerics/op_table.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include <jit/elementwise.h>
#include <jit/nn.h>
#include <jit/reduction.h>

#include "numerics/reference/elementwise.h"

namespace jit::test {

#define UNARY(op) {#op, 1, [](const Tensors& x) { return op(x[0]); }}
#define BINARY(op) {#op, 2, [](const Tensors& x) { return op(x[0], x[1]); }}
#define TERNARY(op) {#op, 3, [](const Tensors& x) { return op(x[0], x[1], x[2]); }}

const std::vector<Op>& all_ops() {
  static const std::vector<Op> ops{
      UNARY(abs),
      UNARY(acos),
      UNARY(acosh),
      UNARY(asin),
      UNARY(asinh),
      UNARY(atan),
      UNARY(atanh),
      UNARY(bitwise_invert),
      UNARY(ceil),
      UNARY(cos),
      UNARY(cosh),
      UNARY(erf),
      UNARY(exp),
      UNARY(expm1),
      UNARY(floor),
      UNARY(isfinite),
      UNARY(isinf),
      UNARY(isnan),
      UNARY(log),
      UNARY(log10),
      UNARY(log1p),
      UNARY(log2),
      UNARY(logical_not),
      UNARY(negative),
      UNARY(positive),
      UNARY(reciprocal),
      UNARY(round),
      UNARY(rsqrt),
      UNARY(sign),
      UNARY(signbit),
      UNARY(sin),
      UNARY(sinh),
      UNARY(sqrt),
      UNARY(square),
      UNARY(tan),
      UNARY(tanh),
      UNARY(trunc),
      BINARY(add),
      BINARY(atan2),
      BINARY(bitwise_and),
      BINARY(bitwise_left_shift),
      BINARY(bitwise_or),
      BINARY(bitwise_right_shift),
      BINARY(bitwise_xor),
      BINARY(copysign),
      BINARY(divide),
      BINARY(equal),
      BINARY(floor_divide),
      BINARY(greater),
      BINARY(greater_equal),
      BINARY(hypot),
      BINARY(less),
      BINARY(less_equal),
      BINARY(logaddexp),
      BINARY(logical_and),
      BINARY(logical_or),
      BINARY(logical_xor),
      BINARY(maximum),
      BINARY(minimum),
      BINARY(multiply),
      BINARY(nextafter),
      BINARY(not_equal),
      BINARY(pow),
      BINARY(remainder),
      BINARY(subtract),
      TERNARY(clip),
      TERNARY(where),
  };
  return ops;
}

const Op& op_named(std::string_view name) {
  const auto op = std::ranges::find(all_ops(), name, &Op::name);
  if (op == all_ops().end()) throw std::logic_error("no op is named " + std::string(name));
  return *op;
}

bool Op::accepts(DType dtype) const {
  try {
    elementwise(name, Arrays(arity, scalar_of(dtype, 1)));
    return true;
  } catch (const Refused&) {
    return false;
  }
}

#define REDUCTION(name, ...) \
  {#name, [](const Tensor& x, const Axes& axes, bool keepdims) { return __VA_ARGS__; }}
#define PLAIN_REDUCTION(name) REDUCTION(name, jit::name(x, axes, keepdims))

const std::vector<Reduction>& all_reductions() {
  static const std::vector<Reduction> reductions{
      PLAIN_REDUCTION(sum),    PLAIN_REDUCTION(prod),
      PLAIN_REDUCTION(mean),   PLAIN_REDUCTION(var),
      PLAIN_REDUCTION(std),    PLAIN_REDUCTION(max),
      PLAIN_REDUCTION(min),    PLAIN_REDUCTION(argmax),
      PLAIN_REDUCTION(argmin), PLAIN_REDUCTION(any),
      PLAIN_REDUCTION(all),    REDUCTION(sample_var, var(x, axes, 1, keepdims)),
  };
  return reductions;
}

const Reduction& reduction_named(std::string_view name) {
  const auto found = std::ranges::find(all_reductions(), name, &Reduction::name);
  if (found == all_reductions().end()) throw std::logic_error("no reduction " + std::string(name));
  return *found;
}

const std::vector<Activation>& all_activations() {
  static const std::vector<Activation> activations{
      {"relu", [](const Tensor& x) { return nn::relu(x); }},
      {"sigmoid", [](const Tensor& x) { return nn::sigmoid(x); }},
      {"silu", [](const Tensor& x) { return nn::silu(x); }},
      {"gelu", [](const Tensor& x) { return nn::gelu(x); }},
      {"gelu_tanh", [](const Tensor& x) { return nn::gelu(x, "tanh"); }},
  };
  return activations;
}

}  // namespace jit::test
