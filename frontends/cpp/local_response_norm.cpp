#include "frontends/cpp/channel_norms.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/windows.h"

namespace jit {

using namespace detail;

namespace {

/// `base^-beta`. The usual exponents need no logarithm.
Tensor inverse_power(const Tensor& base, double beta) {
  if (beta != 0.5 && beta != 0.75) return pow(base, -beta);
  const Tensor root = rsqrt(base);
  return beta == 0.5 ? root : root * sqrt(root);
}

}  // namespace

Tensor detail::local_response_norm(const Operand& x, std::int64_t before, std::int64_t after,
                                   const nn::LocalResponseOptions& options) {
  const Op op{"local_response_norm", Access::where(x),
              fmt::format("{} {} {} {} {}", before, after, options.alpha, options.beta, options.k)};
  return run_formula(op, {Access::tensor(x)}, [&](Trace&, Operands in) {
    const Sizes shape = shape_of(in[0]);
    if (shape.size() < 2) fail("x must be [batch, channels, ...], got shape {}", describe(shape));
    const DType dtype = real_dtype(in[0].dtype());
    const Tensor wide = in[0].astype(working_dtype(dtype));
    const std::int64_t size = before + 1 + after;
    Windows windows{{.taps = size, .before = before, .after = after, .positions = shape[1]}};
    AxisList taps{std::ssize(shape)};
    for (std::size_t axis = 2; axis < shape.size(); ++axis) {
      windows.push_back({.taps = 1, .positions = shape[axis]});
      taps.push_back(taps.back() + 1);
    }
    const Tensor energy = sum(square(windows_of(wide, windows, 0)), taps);
    const Tensor base = options.k + options.alpha / static_cast<double>(size) * energy;
    return (wide * inverse_power(base, options.beta)).astype(dtype);
  });
}

Tensor nn::local_response_norm(const Operand& x, std::int64_t size,
                               const LocalResponseOptions& options) {
  return as_op("local_response_norm", Access::where(x), [&] {
    if (size < 1) fail("size must be at least 1, got {}", size);
    return detail::local_response_norm(x, size / 2, (size - 1) / 2, options);
  });
}

}  // namespace jit
