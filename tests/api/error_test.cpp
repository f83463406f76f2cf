// Each mistake names its cause and the line, and leaves the function usable.

#include <thread>

#include "support/support.h"

namespace jit::test {
namespace {

TEST(Errors, ShapesThatDoNotBroadcast) {
  const auto f = trace([](Tensor x, Tensor y) { return x * 2 + y; });
  const std::string expected = "add: shapes [2, 3] and [4] do not broadcast (at " + line(-1) + ")";
  EXPECT_EQ(error_of([&] { f(ones({2, 3}), ones({4})); }), expected);
  EXPECT_THAT(floats(f(ones({1, 2}), ones({2}))), ElementsAre(3, 3));
  EXPECT_EQ(f.report().compilations, 1);
  EXPECT_THAT(error_of([] { greater(ones({2}), ones({3})); }), FailsHere("greater"));
}

TEST(Errors, ADtypeThatAnOpLacks) {
  EXPECT_THAT(error_of([] { ones({1}) & 1; }), FailsHere("not defined on f32"));
  EXPECT_THAT(error_of([] { -ones({1}, bool_); }), FailsHere("not defined on bool"));
}

TEST(Errors, ReadingAValueDuringTracing) {
  const auto expect_refused = [](const std::function<void(Tensor)>& read,
                                 SourceLine where = SourceLine()) {
    const auto f = trace([&](Tensor x) { return read(x), x; });
    EXPECT_THAT(error_of([&] { f(ones({1})); }), FailsHere("no value during tracing", where));
  };
  expect_refused([](Tensor x) { x.item<float>(); });
  expect_refused([](Tensor x) { x.to_vector<float>(); });
  expect_refused([](Tensor x) { x.data(); });
  expect_refused([](Tensor x) { x.wait(); });
  expect_refused([](Tensor x) { static_cast<void>(static_cast<bool>(x > 0)); });
}

TEST(Errors, ATracedValueThatEscapes) {
  Tensor leaked;
  std::optional<Dim> size;
  const auto keep = [&](Tensor x) { return size = x.shape()[0], leaked = x * 2; };
  const std::string origin = "from " + line(-1) + " has escaped";
  const auto f = trace(keep, {.symbolic_axes = {{0, 0, "n"}}});
  EXPECT_EQ(f(ones({1})).item<int>(), 2);

  EXPECT_THAT(error_of([&] { leaked + 1; }), FailsHere(origin));
  EXPECT_THAT(error_of([&] { leaked.shape(); }), FailsHere(origin));
  EXPECT_THAT(error_of([&] { f(leaked); }), FailsHere(origin));
  EXPECT_THAT(error_of([&] { size->value(); }), FailsHere(origin));
  EXPECT_THAT(error_of([&] { trace([&] { return leaked; })(); }), FailsHere(origin));
  EXPECT_EQ(f(ones({1})).item<int>(), 2);
}

TEST(Errors, ATracedValueOnAnotherThread) {
  std::string error;
  trace([&](Tensor x) {
    std::thread([&] { error = error_of([&] { x + 1; }); }).join();
    return x;
  })(ones({1}));
  EXPECT_THAT(error, HasSubstr("on its thread"));
}

TEST(Errors, AnExceptionInTheFunctionPassesThrough) {
  bool throws = true;
  const auto f = trace([&](Tensor x) { return throws ? throw std::out_of_range("mine") : x + 1; });
  EXPECT_THROW(f(ones({1})), std::out_of_range);
  EXPECT_EQ((ones({1}) + 1).item<int>(), 2);  // the trace has ended
  throws = false;
  EXPECT_EQ(f(ones({1})).item<int>(), 2);
}

TEST(Errors, MixedDevices) {
  const Tensor x = ones({1});
  const Device other = on_cuda() ? Device::cpu() : Device::cuda();
  const auto moves = trace([&](Tensor t) { return t.to(other); });
  const std::string where = line(-1);
  EXPECT_THAT(error_of([&] { moves(x); }), AllOf(HasSubstr("mixed devices"), HasSubstr(where)));
  if (on_cuda()) {
    EXPECT_THAT(error_of([&] { x + x.to(other); }), FailsHere("mixed devices"));
  } else {
    EXPECT_THAT(error_of([&] { x.to(Device::cuda(99)); }), FailsHere("cannot use cuda:99"));
  }
}

TEST(Errors, ASizeThatOverflows) {
  const std::int64_t big = std::int64_t{1} << 40;
  EXPECT_THAT(error_of([&] { zeros({big, big}); }), FailsHere("overflows"));
  EXPECT_THAT(error_of([&] { empty({big, big, 0}); }), FailsHere("overflows"));
  EXPECT_THAT(error_of([&] { zeros(std::vector<int>(33, 1)); }), FailsHere("at most 32 axes"));

  const auto outer =
      trace([](Tensor x) { return x[{Slice{}, newaxis}] * x; }, {.symbolic_axes = {{0, 0, "n"}}});
  const Tensor huge = broadcast_to(ones({}), {big});
  EXPECT_THAT(error_of([&] { outer(huge); }), HasSubstr("overflows"));
  EXPECT_EQ(outer(broadcast_to(ones({}), {2})).size(), 4);
  EXPECT_THAT(error_of([&] { outer(huge); }), FailsHere("overflows"));
}

TEST(Errors, ASizeThatCannotBeAllocated) {
  const auto f = trace([](Tensor x) { return x + 1; });
  const Tensor huge = broadcast_to(ones({}), {std::int64_t{1} << 46});
  EXPECT_THAT(error_of([&] { f(huge); }), FailsHere("out of memory"));
  EXPECT_THAT(error_of([&] { empty(huge.shape()); }), FailsHere("out of memory"));
  EXPECT_THAT(error_of([&] { huge.to_vector<float>(); }), FailsHere("out of memory"));
  EXPECT_EQ(f(ones({1})).item<int>(), 2);
}

TEST(Errors, AnEmptyHandle) {
  const auto f = trace([](std::vector<Tensor> x) { return x[0]; });
  EXPECT_THAT(error_of([&] { f({ones({1}), Tensor()}); }), FailsHere("arg0[1]: the"));
  EXPECT_THAT(error_of([] { trace([] { return Tensor(); })(); }), FailsHere("a result"));
}

TEST(Errors, BadOptions) {
  const auto same = [](Tensor x) { return x; };
  EXPECT_THAT(error_of([&] { trace(same, {.donate = {1}}); }), FailsHere("argument 1"));
  const auto f = trace(same, {.symbolic_axes = {{0, 2, "n"}}});
  EXPECT_THAT(error_of([&] { f(ones({1})); }), FailsHere("axis 2 of arg0"));
  EXPECT_THAT(error_of([&] { f.dump(Stage::fused); }), FailsHere("not been called"));
  EXPECT_THAT(error_of([] { ones({2}).item<int>(); }), FailsHere("needs one element"));
}

}  // namespace
}  // namespace jit::test
