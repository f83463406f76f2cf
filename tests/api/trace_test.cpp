// What tracing promises, and its surprises.

#include <map>
#include <tuple>

#include "support/support.h"

namespace jit::test {
namespace {

struct Layer {
  Tensor weight;
  std::vector<Tensor> biases;
  Static<int> repeats;
};
JIT_STRUCT(Layer, weight, biases, repeats)

TEST(Trace, RunsTheHeadlineExample) {
  const auto f = trace([](Tensor x) { return x + x * x + x * x * x; });
  const Tensor y = f(tensor(std::vector<float>{1, 2, 3, 4}, {2, 2}));
  EXPECT_THAT(floats(y), ElementsAre(3, 14, 39, 84));
  EXPECT_EQ(y.shape(), (Shape{2, 2}));
  EXPECT_EQ(y.device(), default_device());
}

TEST(Trace, RunsTheBodyOnlyWhenTracing) {
  int traces = 0;
  const auto f = trace([&](Tensor x) { return ++traces, x + 1; });
  for (int i = 0; i < 5; ++i) f(counting({3}));
  EXPECT_EQ(traces, 1);
}

TEST(Trace, TakesAndReturnsTrees) {
  const auto f = trace([](const Layer& layer, std::map<std::string, Tensor> inputs,
                          const std::optional<Tensor>& extra) {
    Tensor y = inputs.at("x") * layer.weight;
    for (int i = 0; i < layer.repeats; ++i) y += layer.biases.at(i);
    return std::tuple(Layer{y, {-y}, 7}, std::array{y + extra.value_or(0)},
                      std::pair(Static(true), inputs.at("z")));
  });
  const Tensor x = counting({2});
  const auto [layer, array, pair] =
      f(Layer{tensor({2.F}), {x, ones({2})}, 2}, {{"x", x}, {"z", x + 5}}, x);
  EXPECT_THAT(floats(layer.weight), ElementsAre(1, 4));
  EXPECT_THAT(floats(layer.biases.at(0)), ElementsAre(-1, -4));
  EXPECT_EQ(*layer.repeats, 7);
  EXPECT_THAT(floats(array[0]), ElementsAre(1, 5));
  EXPECT_TRUE(*pair.first);
  EXPECT_THAT(floats(pair.second), ElementsAre(5, 6));
  EXPECT_THAT(f.dump(Stage::traced), AllOf(HasSubstr("arg0.biases[1]"), HasSubstr("arg1.z")));
}

TEST(Trace, TakesNothingAndReturnsNothing) {
  EXPECT_THAT(floats(trace([] { return ones({2}); })()), ElementsAre(1, 1));
  EXPECT_TRUE(trace([](Tensor) { return std::vector<Tensor>(); })(ones({2})).empty());
}

TEST(Trace, AHundredNumbersCompileOnce) {
  const auto f = trace([](Tensor x, Tensor scale) { return x * scale; });
  const Tensor x = tensor({1.F, 2.F});
  for (int i = 0; i < 100; ++i) EXPECT_THAT(floats(f(x, i * 0.5)), ElementsAre(i * 0.5, i));
  EXPECT_EQ(f.report().compilations, 1);
  EXPECT_EQ(f(x, 3).dtype(), float32);
  f(x, std::size_t{4});
  EXPECT_THAT(f.report().recompile_reasons, ElementsAre("arg1 is an integer, not a float"));
}

TEST(Trace, AStaticValueIsPartOfTheSignature) {
  const auto f = trace([](Tensor x, Static<bool> train, const Static<std::string>& op) {
    return (*op == "twice" ? x * 2 : x) + (train ? 1 : 0);
  });
  const Tensor x = tensor({5.F});
  for (int repeat = 0; repeat < 2; ++repeat) {
    EXPECT_EQ(f(x, true, "twice").item<float>(), 11);
    EXPECT_EQ(f(x, false, "twice").item<float>(), 10);
    EXPECT_EQ(f(x, false, "once").item<float>(), 5);
  }
  EXPECT_THAT(f.report().recompile_reasons,
              ElementsAre("arg1 is false, not true", R"(arg2 is "once", not "twice")"));
}

TEST(Trace, StaticValuesDifferByTheirBitsAndBoundaries) {
  const auto divide = trace([](Tensor x, Static<double> zero) { return x / *zero; });
  EXPECT_GT(divide(ones({}), 0.0).item<float>(), 0);
  EXPECT_LT(divide(ones({}), -0.0).item<float>(), 0);

  using Words = std::vector<std::string>;
  const auto count = trace([](const Static<Words>& words) { return Tensor(words->size()); });
  EXPECT_EQ(count(Words{"a", "b"}).item<int>(), 2);
  EXPECT_EQ(count(Words{R"(a", "b)"}).item<int>(), 1);
}

TEST(Trace, FreezesWhatItCaptures) {
  float scale = 2;
  Tensor offset = tensor({10.F, 20.F});
  const auto f = trace([&](Tensor x) { return x * scale + offset; });
  const std::string where = line(-1);
  EXPECT_THAT(floats(f(ones({2}))), ElementsAre(12, 22));
  scale = 3;
  offset = zeros({2});
  EXPECT_THAT(floats(f(ones({2}))), ElementsAre(12, 22));
  EXPECT_THAT(f.report().captures, ElementsAre("f32[2] at " + where));
}

TEST(Trace, FreezesBorrowedMemoryToo) {
  const Tensor owner = tensor({1.F, 2.F});
  const Tensor borrowed = from_blob(owner.data(), float32, {2}, {}, owner.device());
  const auto f = trace([&](Tensor x) { return x + borrowed; });
  f(zeros({2}));
  trace([] { return zeros({2}); }).call_into(owner);
  EXPECT_THAT(floats(f(zeros({2}))), ElementsAre(1, 2));
}

TEST(Trace, MayMakeAndReadTensorsWithValuesInside) {
  const Tensor known = tensor({3.F, 4.F})[Slice{{}, {}, -1}];
  const auto f =
      trace([&](Tensor x) { return x * tensor({1.F, 2.F}) + known.to_vector<float>()[0]; });
  EXPECT_THAT(floats(f(ones({2}))), ElementsAre(5, 6));
}

TEST(Trace, InlinesATracedFunction) {
  const auto inner = trace([](Tensor x, Tensor k) { return x * k; });
  const auto outer = trace([&](Tensor x) { return inner(inner(x, 2), x) + 1; });
  EXPECT_THAT(floats(outer(counting({3}))), ElementsAre(1, 3, 9));
  EXPECT_EQ(outer.report().steps.launches, 1);
  EXPECT_EQ(inner.report().compilations, 0);
}

TEST(Trace, OutputsBelongToTheCaller) {
  const auto f = trace([](Tensor x) {
    const Tensor y = x + 1;
    return std::array{x, y, y};
  });
  const Tensor x = counting({2});
  const auto [same, y, again] = f(x);
  const Tensor z = f(y)[1];
  EXPECT_NE(same.data(), x.data());
  EXPECT_NE(y.data(), again.data());
  EXPECT_THAT(floats(y), ElementsAre(1, 2));
  EXPECT_THAT(floats(again), ElementsAre(1, 2));
  EXPECT_THAT(floats(z), ElementsAre(2, 3));
}

TEST(Trace, AResultOutlivesItsFunction) {
  const Tensor y = trace([](Tensor x) { return x * 3; })(counting({2}));
  EXPECT_THAT(floats(y), ElementsAre(0, 3));
}

TEST(Trace, AStaticValueStandsWhereItsValueCan) {
  const auto f = trace([](Static<float> scale, Static<int> n, const Static<Shape>& shape,
                          const Static<std::string>& op) {
    return op == "fill" && n == 2 ? ones(shape) * scale + arange(4)[n] : zeros({n});
  });
  EXPECT_THAT(floats(f(0.5F, 2, {1, 2}, "fill")), ElementsAre(2.5, 2.5));
  EXPECT_THAT(floats(f(0.5F, 1, {1, 2}, "fill")), ElementsAre(0));
}

struct Reordered {
  Tensor scale, shift;
};
JIT_STRUCT(Reordered, shift, scale)

TEST(Trace, AStructsMembersMayBeListedInAnyOrder) {
  const auto f = trace([](const Reordered& r) { return r.scale; });
  EXPECT_THAT(error_of([&] { f(Reordered{1, {}}); }), HasSubstr("arg0.shift"));
}

TEST(Trace, InliningChangesNoDtype) {
  const auto same = trace([](Tensor number) { return number; });
  const auto scale = [&](Tensor x) { return x * same(0.1); };
  const Tensor x = ones({1}, float64);
  EXPECT_EQ(trace(scale)(x).item<double>(), scale(x).item<double>());
}

// `x[0] = y` would silently change nothing.
static_assert(!std::is_assignable_v<Tensor, Tensor> && std::is_assignable_v<Tensor&, Tensor>);

}  // namespace
}  // namespace jit::test
