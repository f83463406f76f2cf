#include <array>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "numerics/checker.h"
#include "numerics/op_table.h"
#include "numerics/reference/elementwise.h"
#include "numerics/samples.h"
#include "support/support.h"

namespace jit::test {
namespace {

// Rows and columns are in the order of kDTypes.
constexpr const char* kTable = R"(
    bool i8   i16  i32  i64  u8   u16  u32  u64  f16  bf16 f32  f64
    i8   i8   i16  i32  i64  i16  i32  i64  -    f16  bf16 f32  f64
    i16  i16  i16  i32  i64  i16  i32  i64  -    f16  bf16 f32  f64
    i32  i32  i32  i32  i64  i32  i32  i64  -    f16  bf16 f32  f64
    i64  i64  i64  i64  i64  i64  i64  i64  -    f16  bf16 f32  f64
    u8   i16  i16  i32  i64  u8   u16  u32  u64  f16  bf16 f32  f64
    u16  i32  i32  i32  i64  u16  u16  u32  u64  f16  bf16 f32  f64
    u32  i64  i64  i64  i64  u32  u32  u32  u64  f16  bf16 f32  f64
    u64  -    -    -    -    u64  u64  u64  u64  f16  bf16 f32  f64
    f16  f16  f16  f16  f16  f16  f16  f16  f16  f16  f32  f32  f64
    bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 f32  bf16 f32  f64
    f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f64
    f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64
)";

/// The result's dtype, or "-" if the library refuses the operands.
std::string library_dtype(const Op& op, const Tensors& operands) {
  try {
    return to_string(op.apply(operands).dtype());
  } catch (const Error&) {
    return "-";
  }
}

std::string reference_dtype(const Op& op, const Arrays& operands) {
  try {
    return to_string(firm(elementwise(op.name, operands).truth).dtype);
  } catch (const Refused&) {
    return "-";
  }
}

/// Calls `inspect` inside a trace that returns none of its results, so no op is compiled.
void while_tracing(const Arrays& inputs, const std::function<void(const Tensors&)>& inspect) {
  int traces = 0;
  run(
      [&](const Tensors& x) {
        inspect(x);
        ++traces;
        return Tensors{x[0]};
      },
      inputs);
  EXPECT_EQ(traces, 1);
}

Arrays vectors_of_all_dtypes() {
  Arrays operands;
  for (const DType dtype : kDTypes) operands.push_back(vector_of(dtype, {0, 1}));
  return operands;
}

/// Each dtype with and without axes, and each kind of number.
Arrays all_sorts_of_operand() {
  Arrays operands = vectors_of_all_dtypes();
  for (const DType dtype : kDTypes) operands.push_back(scalar_of(dtype, 1));
  for (const DType dtype : {bool_, int64, float64}) operands.push_back(number_of(dtype, 1));
  return operands;
}

TEST(Promotion, OfTwoTensorsIsAsInTheTable) {
  const Arrays operands = vectors_of_all_dtypes();
  while_tracing(operands, [&](const Tensors& x) {
    std::istringstream table(kTable);
    for (std::size_t a = 0; a < x.size(); ++a) {
      for (std::size_t b = 0; b < x.size(); ++b) {
        SCOPED_TRACE(type_of(operands[a]) + " + " + type_of(operands[b]));
        std::string cell;
        table >> cell;
        EXPECT_EQ(library_dtype(op_named("add"), {x[a], x[b]}), cell);
        EXPECT_EQ(reference_dtype(op_named("add"), {operands[a], operands[b]}), cell);
      }
    }
  });
}

TEST(Promotion, OfEveryOpOnEverySortOfOperandFollowsTheRules) {
  const Arrays sorts = all_sorts_of_operand();
  while_tracing(sorts, [&](const Tensors& x) {
    for (const Op& op : all_ops()) {
      std::vector<std::string> wrong;
      for_each_position(Ints(op.arity, std::ssize(sorts)), [&](const Ints& choice) {
        Tensors tensors;
        Arrays arrays;
        for (const std::int64_t i : choice) {
          tensors.push_back(x[i]);
          arrays.push_back(sorts[i]);
        }
        const std::string actual = library_dtype(op, tensors);
        const std::string expected = reference_dtype(op, arrays);
        if (actual == expected) return;
        std::string& text = wrong.emplace_back();
        for (const Array& array : arrays) text += type_of(array) + " ";
        text.append("gives ").append(actual).append(", not ").append(expected);
      });
      EXPECT_THAT(wrong, testing::IsEmpty()) << op.name;
    }
  });
}

TEST(Promotion, ConvertsEachOperandOnceAndThenComputes) {
  Arrays inputs;
  Random random(1);
  for (const DType dtype : kDTypes) {
    inputs.push_back(
        tabulate(dtype, {97}, [&](const Ints&) { return random.pick(edge_values(dtype)); }));
  }
  // The last is a tie in f16 once it has been rounded to f32.
  for (const Real value : {300.0L, -1.0L}) inputs.push_back(number_of(int64, value));
  for (const Real value : {Real{0.1}, 0x1.002000001p0L})
    inputs.push_back(number_of(float64, value));

  struct Case {
    const Op& op;
    std::size_t a, b;
  };
  std::vector<Case> cases;
  for (const char* name : {"add", "less", "divide"}) {
    for (std::size_t a = 0; a < kDTypes.size(); ++a) {
      for (std::size_t b = a + 1; b < inputs.size(); ++b) {
        const Op& op = op_named(name);
        if (reference_dtype(op, {inputs[a], inputs[b]}) != "-") cases.push_back({op, a, b});
      }
    }
  }

  const auto apply_all = [&](const Tensors& x) {
    Tensors results;
    for (const auto& [op, a, b] : cases) results.push_back(op.apply({x[a], x[b]}));
    return results;
  };
  const Arrays results = run(apply_all, inputs);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Arrays operands{inputs[cases[i].a], inputs[cases[i].b]};
    EXPECT_TRUE(agrees(results[i], elementwise(cases[i].op.name, operands), operands))
        << cases[i].op.name;
  }
}

TEST(Promotion, OfU64WithASignedIntegerIsAnErrorThatNamesBoth) {
  const Tensors x = upload({vector_of(uint64, {1}), vector_of(int8, {1})});
  EXPECT_THAT(error_of([&] { x[0] + x[1]; }),
              testing::AllOf(testing::HasSubstr("u64"), testing::HasSubstr("i8")));
}

TEST(Promotion, NumbersAmongThemselvesAreComputedWideAndStayWeak) {
  const auto body = [](const Tensors& x) {
    // In f16 the sum would lose the 1, and in i8 the product would wrap before the division.
    return Tensors{x[0] * ((x[2] + 1) - x[2]), x[1] + floor_divide(x[3] * x[3], 1000)};
  };
  const Arrays inputs{vector_of(float16, {3}), vector_of(int8, {1}), number_of(float64, 1e9),
                      number_of(int64, 100)};
  for (const Arrays& results : {run(body, inputs), download(body(upload(inputs)))}) {
    EXPECT_TRUE(same(results[0], vector_of(float16, {3})));
    EXPECT_TRUE(same(results[1], vector_of(int8, {11})));
  }
}

}  // namespace
}  // namespace jit::test
