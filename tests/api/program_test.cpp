// Compiling ahead.

#include "support/support.h"

namespace jit::test {
namespace {

Tensor affine(Tensor x, Tensor bias, Tensor scale) { return x * scale + bias; }

Program compile_affine() {
  return trace(affine, {.name = "affine"})
      .compile(Spec{float32, {"batch", 2}}, Spec{float32, {2}}, 1.0, default_device());
}

TEST(Program, ServesEverySizeWithoutCompiling) {
  const Program program = compile_affine();
  EXPECT_EQ(program.report().steps.launches, 1);
  EXPECT_EQ(program.report().steps.step_ms.count, 0);
  for (const int batch : {3, 0, 1}) {
    const Tensor x = counting({batch, 2});
    EXPECT_EQ(floats(program(x, ones({2}), 0.5).at(0)), floats(affine(x, ones({2}), 0.5)));
  }
  EXPECT_EQ(program.report().compilations, 1);
}

TEST(Program, ConvertsLayoutsAndNumbers) {
  const Program program = compile_affine();
  const Tensor x = counting({4})[{newaxis, Slice{{}, {}, -2}}];
  EXPECT_THAT(floats(program(x, zeros({2}), 2).at(0)), ElementsAre(6, 2));
  EXPECT_THAT(floats(program(x, zeros({2}), full({}, 3.0)).at(0)), ElementsAre(9, 3));
  const Tensor out = empty({1, 2});
  program.call_into({out}, {x, ones({2}), 1});
  EXPECT_THAT(floats(out), ElementsAre(4, 2));
}

TEST(Program, RefusesWhatDoesNotFit) {
  const Program program = compile_affine();
  const Tensor b = ones({2});
  EXPECT_THAT(error_of([&] { program(b); }), FailsHere("affine: takes 3 inputs, got 1"));
  EXPECT_THAT(error_of([&] { program(b, b, 1); }), FailsHere("arg0 has 1 axes, not 2"));
  EXPECT_THAT(error_of([&] { program(ones({1, 3}), b, 1); }), HasSubstr("size 3 on axis 1, not 2"));
  EXPECT_THAT(error_of([&] { program(ones({1, 2}, int8), b, 1); }), HasSubstr("is i8, not f32"));
  EXPECT_THAT(error_of([&] { trace([&] { return program(b); })(); }), HasSubstr("inside a trace"));
}

TEST(Program, CarriesItsCaptures) {
  const Tensor weights = tensor({2.F, 3.F}, {2}, Device::cpu());
  const Program program =
      trace([&] { return weights * tensor({1.F, 10.F}); }).compile(default_device());
  EXPECT_THAT(floats(program().at(0)), ElementsAre(2, 30));
  EXPECT_EQ(program().at(0).device(), default_device());
}

TEST(Program, ChecksItsGuards) {
  const Program program =
      trace([](Tensor x) { return x[3]; }).compile(Spec{float32, {"n"}}, default_device());
  EXPECT_EQ(program(counting({4})).at(0).item<int>(), 3);
  EXPECT_THAT(error_of([&] { program(counting({3})); }),
              AllOf(HasSubstr("s0 (n) is 3"), HasSubstr("program_test.cpp")));
}

TEST(Program, ASymbolHasNoValueAhead) {
  const Spec n{float32, {"n"}};
  const auto reads = trace([](Tensor x) { return x + x.shape()[0].value(); });
  const auto branches = trace([](Tensor x) { return x.shape()[0] > 4 ? x : -x; });
  const auto adds = trace([](Tensor x, Tensor y) { return x + y; });
  EXPECT_THAT(error_of([&] { reads.compile(n, "cpu"); }),
              HasSubstr("no value when compiling ahead"));
  EXPECT_THAT(error_of([&] { branches.compile(n, "cpu"); }),
              HasSubstr("no value when compiling ahead"));
  EXPECT_THAT(error_of([&] { adds.compile(n, Spec{float32, {"m"}}, "cpu"); }),
              HasSubstr("[n] and [m]"));
  EXPECT_THAT(error_of([&] { adds(n, n); }), FailsHere("only for compile()"));
}

TEST(Program, RunsOnlyOnItsTarget) {
  const Program program =
      trace([](Tensor x) { return -x; }).compile(Spec{float32, {1}}, on_cuda() ? "cpu" : "x86-64");
  EXPECT_EQ(program(ones({1}, float32, Device::cpu())).at(0).item<int>(), -1);
  if (on_cuda()) EXPECT_THAT(error_of([&] { program(ones({1})); }), FailsHere("compiled for"));
}

TEST(Program, TakesASymbolToBeLargeEnough) {
  const auto f = trace([](Tensor x, Tensor y) {
    return std::tuple(x[20'000], x[Slice{x.shape()[0] - 16'384}] + ones({16'384}),
                      zeros({y.size() - 1}));
  });
  const Program program =
      f.compile(Spec{float32, {"n"}}, Spec{float32, {"a", "b", "c", "d", "e"}}, default_device());
  const std::vector<Tensor> results = program(counting({20'001}), ones({1, 1, 2, 1, 2}));
  EXPECT_EQ(results.at(0).item<int>(), 20'000);
  EXPECT_EQ(results.at(1)[-1].item<int>(), 20'001);
  EXPECT_EQ(results.at(2).size(), 3);
}

TEST(Program, RefusesAnotherStaticValueOrTree) {
  using Named = std::map<std::string, Tensor>;
  const auto f = trace([](Named x, Static<bool> negate) { return negate ? -x["a"] : x["a"]; });
  const Tensor x = ones({1});
  const Program p = f.compile({{"a", Spec{float32, x.shape()}}}, true, default_device());
  const Named a{{"a", x}};
  const Named b{{"b", x}};
  for (const auto& y : {p(x), p(a), p(a, Static(true))}) EXPECT_EQ(y.at(0).item<int>(), -1);
  EXPECT_THAT(error_of([&] { p(a, Static(false)); }), FailsHere("the argument false"));
  EXPECT_THAT(error_of([&] { p(b); }), FailsHere("not compiled for"));
}

TEST(Program, ANamedAxisMayHaveToBeEven) {
  const auto f = trace([](Tensor x) { return x[Slice{0, {}, 2}] + x[Slice{1, {}, 2}]; });
  const Program program = f.compile(Spec{float32, {"n"}}, Target(default_device()));
  EXPECT_THAT(floats(program(counting({4}))[0]), ElementsAre(1, 5));
  EXPECT_THAT(error_of([&] { program(counting({5})); }), HasSubstr("(n) is 5"));
}

TEST(Program, ANamedAxisMayBeBoundedByAConstant) {
  const Tensor table = counting({5});
  const auto f = trace([&](Tensor x) {
    const Dim length = x.shape()[0];
    return pad(x + table[Slice{0, length}], {{0, 4 - length}});
  });
  const Program program = f.compile(Spec{float32, {"length"}}, Target(default_device()));
  EXPECT_THAT(floats(program(ones({0}))[0]), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(floats(program(ones({2}))[0]), ElementsAre(1, 2, 0, 0));
  EXPECT_THAT(floats(program(ones({4}))[0]), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(error_of([&] { program(ones({5})); }), HasSubstr("(length) is 5"));
}

}  // namespace
}  // namespace jit::test
