#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "numerics/checker.h"
#include "numerics/op_table.h"
#include "numerics/reference/elementwise.h"
#include "numerics/samples.h"
#include "support/support.h"

// Sweeps each maths function against long double.

namespace jit::test {
namespace {

Real log_uniform(Random& random, Real low_exponent, Real high_exponent) {
  return std::exp2(random.uniform(low_exponent, high_exponent));
}

/// Any bit pattern, or a value from where approximations are weakest.
Real draw_magnitude(Random& random, DType dtype) {
  const Real near_one = 1 + log_uniform(random, -precision_of(dtype), 0) * random.pick({1, -1});
  switch (random.between(0, 7)) {
    case 0: return decode(random.bits(), dtype);
    case 1: return log_uniform(random, -precision_of(dtype) - 2, 24);
    case 2: return random.uniform(0, 1);
    case 3: return random.uniform(0, 10);
    case 4: return near_one;
    // The zeros and poles of sin, cos and tan.
    case 5: return std::rint(log_uniform(random, 0, 22)) * std::numbers::pi_v<Real> / 2;
    // Where exp overflows, and where it goes through the denormals.
    case 6: return std::log(highest(dtype)) * random.uniform(0.98, 1.18);
    default: return ulp(0, dtype) * log_uniform(random, 0, precision_of(dtype) + 2);
  }
}

Real draw(Random& random, DType dtype) {
  const Real magnitude = draw_magnitude(random, dtype);
  return round_to(random.one_in(2) ? magnitude : -magnitude, dtype);
}

/// Two unrelated operands mostly give a result that is trivial.
Real draw_partner(Random& random, Real x, DType dtype) {
  const Real in_range =
      std::log(highest(dtype)) / std::log(std::abs(x)) * random.uniform(-1.2, 1.05);
  switch (random.between(0, 5)) {
    case 0: return round_to(x * random.uniform(-3, 3), dtype);
    case 1: return round_to(in_range, dtype);                  // for pow
    case 2: return round_to(std::rint(in_range), dtype);       // for pow of a negative base
    case 3: return round_to(std::log(-std::expm1(x)), dtype);  // logaddexp is nearly 0
    default: return draw(random, dtype);
  }
}

void expect_accurate(const std::vector<Op>& ops, const std::vector<Arrays>& batches) {
  const auto function = trace([&](const Tensors& x) {
    Tensors results;
    for (const Op& op : ops) results.push_back(op.apply(x));
    return results;
  });
  for (const Arrays& batch : batches) {
    const Arrays results = download(function(upload(batch)));
    for (std::size_t i = 0; i < ops.size(); ++i) {
      const Arrays operands(batch.begin(), batch.begin() + ops[i].arity);
      EXPECT_TRUE(agrees(results[i], elementwise(ops[i].name, operands), operands)) << ops[i].name;
    }
    if (testing::Test::HasFailure()) return;
  }
}

/// Those held to 4 ulp, and those that round or divide, which must be exact.
std::vector<Op> swept_ops() {
  std::vector<Op> ops;
  for (const Op& op : all_ops()) {
    if (is_approximate(op.name)) ops.push_back(op);
  }
  for (const char* name :
       {"add", "multiply", "divide", "sqrt", "round", "floor_divide", "remainder"}) {
    ops.push_back(op_named(name));
  }
  return ops;
}

Arrays with_partners(Random& random, const Array& x) {
  Array partners = x;
  for (Real& value : partners.values) value = draw_partner(random, value, x.dtype);
  return {x, partners};
}

using Sweep = testing::TestWithParam<DType>;

TEST_P(Sweep, IsWithinItsBound) {
  const DType dtype = GetParam();
  const bool is_half = width_of(dtype) == 16;
  const int size = simulated() ? 1 << 11 : is_half ? 1 << 16 : 1 << 15;
  const bool complete = is_half && !simulated();

  Random random(width_of(dtype));
  std::vector<Arrays> batches(exhaustive() && !complete ? 64 : 1);
  for (Arrays& batch : batches) {
    batch = with_partners(random, tabulate(dtype, {size}, [&](const Ints& at) {
                            return complete ? decode(at[0], dtype) : draw(random, dtype);
                          }));
  }
  expect_accurate(swept_ops(), batches);
}

INSTANTIATE_TEST_SUITE_P(, Sweep, testing::ValuesIn(kFloatDTypes), dtype_name);

}  // namespace
}  // namespace jit::test
