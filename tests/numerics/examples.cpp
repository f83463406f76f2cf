#include "numerics/examples.h"

#include <utility>

#include "numerics/checker.h"
#include "support/support.h"

namespace jit::test {
namespace {

Tensor constant_of(const Array& x) {
  if (x.values.empty()) return zeros(x.shape, x.dtype);
  Tensors elements;
  for (const Real value : x.values) elements.push_back(literal(scalar_of(x.dtype, value)));
  return reshape(lined_up(elements), x.shape);
}

}  // namespace

Array Maker::operator()(Reals values, Ints shape) const {
  for (Real& value : values) value = is_float(dtype) ? round_to(value, dtype) : value;
  return {dtype, std::move(shape), std::move(values)};
}

void expect_answers(const std::vector<Example>& examples) {
  Arrays inputs;
  for (const Example& example : examples) inputs.insert(inputs.end(), {example.x, example.y});
  const auto of_inputs = [&](const Tensors& x) {
    Tensors results;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      results.push_back(examples[i].formula(x[2 * i], x[2 * i + 1]));
    }
    return results;
  };
  const auto of_constants = [&](const Tensors&) {
    Tensors constants;
    for (const Array& input : inputs) constants.push_back(constant_of(input));
    return of_inputs(constants);
  };
  const auto check = [&](const char* how, const Arrays& results) {
    for (std::size_t i = 0; i < examples.size(); ++i) {
      EXPECT_TRUE(same(results[i], examples[i].answer)) << examples[i].text << how;
    }
  };
  check(", fused", run(of_inputs, inputs));
  check(", on constants", run(of_constants, {}));
  // Each op would be a run of NVRTC.
  if (!on_cuda() || exhaustive()) check(", op by op", download(of_inputs(upload(inputs))));
}

void expect_agreement(const std::vector<Pair>& pairs, const std::vector<Arrays>& calls) {
  const auto function = trace([&](const Tensors& x) {
    Tensors results;
    for (const Pair& pair : pairs) results.push_back(pair.build(x));
    return results;
  });
  for (const Arrays& operands : calls) {
    std::string types;
    for (const Array& operand : operands) types += " " + type_of(operand);
    const Arrays results = download(function(upload(operands)));
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      EXPECT_TRUE(agrees(results[i], pairs[i].evaluate(operands)))
          << pairs[i].text << " of" << types;
    }
    if (testing::Test::HasFailure()) return;
  }
}

}  // namespace jit::test
