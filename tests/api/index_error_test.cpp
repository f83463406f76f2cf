// An index out of range is an error by the next read of what depends on it. The CPU throws from the
// call, and a GPU from the read.

#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "support/support.h"

namespace jit::test {
namespace {

using Floats = std::vector<float>;

Tensor indices(std::initializer_list<std::int64_t> values) { return tensor(values); }

std::string out_of_range(std::int64_t index, int size, const std::string& where) {
  return fmt::format("index {} is out of range for an axis of size {} (at {})", index, size, where);
}

const std::string kLookUpLine = line(2);
auto look_up(const Options& options = {}) {
  return trace([](Tensor table, Tensor at) { return take(table, at) + 1; }, options);
}

TEST(IndexError, NamesTheIndexTheSizeAndTheLine) {
  const auto f = look_up();
  for (const int size : {10, 7, 3}) {  // the later ones are symbolic
    const Tensor table = counting({size});
    for (const std::int64_t index : {std::int64_t{size}, -std::int64_t{size} - 1, INT64_MIN}) {
      EXPECT_EQ(error_of([&] { f(table, indices({0, index})).wait(); }),
                out_of_range(index, size, kLookUpLine));
    }
    EXPECT_EQ(floats(f(table, indices({-size, size - 1}))), (Floats{1, float(size)}));
  }
}

TEST(IndexError, AnEagerOpCitesEachCallersLine) {
  const Tensor table = counting({4});
  const Tensor at = indices({4, 0});
  EXPECT_THAT(error_of([&] { take(table, at).wait(); }), FailsHere("index 4 is out of range"));
  EXPECT_THAT(error_of([&] { take(table, at).wait(); }), FailsHere("index 4 is out of range"));
}

TEST(IndexError, NamesTheOneOfSeveralChecksThatFailed) {
  const std::string first = line(3);
  const std::string second = line(3);
  const auto f = trace([](Tensor x, Tensor i, Tensor j) {
    const Tensor taken = take(x, i);
    return scatter_add(zeros({3}), j, taken);
  });
  const Tensor x = counting({5});
  EXPECT_EQ(error_of([&] { f(x, indices({5, 1}), indices({0, 1})).wait(); }),
            out_of_range(5, 5, first));
  EXPECT_EQ(error_of([&] { f(x, indices({4, 1}), indices({0, 4})).wait(); }),
            out_of_range(4, 3, second));
  EXPECT_EQ(floats(f(x, indices({4, 1}), indices({2, 2}))), (Floats{0, 0, 5}));
}

TEST(IndexError, AProgramCitesItsLineToo) {
  const Program program =
      look_up().compile(Spec{float32, {4}}, Spec{int64, {1}}, Target(default_device()));
  EXPECT_EQ(error_of([&] { program(counting({4}), indices({9}))[0].wait(); }),
            out_of_range(9, 4, kLookUpLine));
}

TEST(IndexError, EveryKindOfReadOfAllThatDependsOnItThrows) {
  const auto f = look_up();
  const Tensor table = counting({4});
  const auto expect_error_from = [&](const std::function<void(const Tensor&)>& read) {
    EXPECT_EQ(error_of([&] { read(f(table, indices({1, 4}))); }), out_of_range(4, 4, kLookUpLine));
  };
  expect_error_from([](const Tensor& y) { y.to_vector<double>(); });
  expect_error_from([](const Tensor& y) { y[0].item<float>(); });
  expect_error_from([](const Tensor& y) { y.to(Device::cpu()); });
  expect_error_from([](const Tensor& y) { std::ostringstream() << y; });
  expect_error_from([](const Tensor& y) { floats(flip(y)); });
  expect_error_from([](const Tensor& y) { floats(y + y + y); });
  expect_error_from([&](const Tensor& y) { floats(f(table, indices({0, 1})) + y); });
  expect_error_from([&](const Tensor& y) { floats(f(y, indices({0, 1}))); });
}

TEST(IndexError, StaysWithItsResultAndLeavesOthersAlone) {
  const auto f = look_up();
  const Tensor table = counting({4});
  const Tensor before = f(table, indices({1}));
  const auto call = [&] { return f(table, indices({4})); };
  const Tensor bad = on_cuda() ? call() : Tensor();
  const Tensor after = f(table, indices({2}));
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(floats(before + after), Floats{5});
    EXPECT_EQ(floats(table), (Floats{0, 1, 2, 3}));
    EXPECT_EQ(f.report().compilations, 1);
    EXPECT_EQ(error_of([&] { floats(on_cuda() ? bad : call()); }), out_of_range(4, 4, kLookUpLine));
  }
}

TEST(IndexError, SurvivesALongChainOfDonatedSteps) {
  const auto step =
      trace([](Tensor state, Tensor table, Tensor at) { return state + take(table, at); },
            {.donate = {0}});
  const Tensor table = counting({4});
  const auto run = [&](const Tensor& third) {
    const Tensor good = indices({1});
    Tensor state = zeros({1});
    for (int i = 0; i < 700; ++i) state = step(std::move(state), table, i == 2 ? third : good);
    return floats(state);
  };
  EXPECT_THAT(error_of([&] { run(indices({-5})); }), HasSubstr("index -5 is out of range"));
  EXPECT_EQ(run(indices({3})), Floats{702});
}

TEST(IndexError, WritingOverAResultClearsJustThatPart) {
  const auto f = look_up();
  const Tensor table = counting({4});
  const Tensor out = zeros({2, 2});
  const auto error_of_writing = [&](const Tensor& part, const Tensor& at) {
    return error_of([&] {
      f.call_into(part, table, at);
      floats(part);
    });
  };
  EXPECT_EQ(error_of_writing(out[1], indices({0, 7})), out_of_range(7, 4, kLookUpLine));
  EXPECT_EQ(error_of_writing(out[0], indices({9, 0})), out_of_range(9, 4, kLookUpLine));
  f.call_into(out[0], table, indices({1, 2}));
  EXPECT_EQ(floats(out[0]), (Floats{2, 3}));
  if (on_cuda()) EXPECT_EQ(error_of([&] { floats(out); }), out_of_range(7, 4, kLookUpLine));
  f.call_into(out[1], table, indices({3, 0}));
  EXPECT_EQ(floats(out), (Floats{2, 3, 4, 1}));

  const Tensor flat = out.reshape({4});
  EXPECT_EQ(error_of_writing(flat, indices({0, 0, 0, 5})), out_of_range(5, 4, kLookUpLine));
  f.call_into(flat[Slice{1, 3}], table, indices({2, 3}));
  EXPECT_EQ(floats(flat[Slice{1, 3}]), (Floats{3, 4}));
  f.call_into(flat[Slice{0, 1}], table, indices({1}));
  if (on_cuda()) EXPECT_EQ(error_of([&] { floats(out); }), out_of_range(5, 4, kLookUpLine));
  f.call_into(flat[Slice{3, 4}], table, indices({0}));
  EXPECT_EQ(floats(out), (Floats{2, 3, 4, 1}));

  const Tensor column = out[{Slice{}, 1}];
  EXPECT_EQ(error_of_writing(column, indices({8, 0})), out_of_range(8, 4, kLookUpLine));
  f.call_into(column, table, indices({0, 1}));
  EXPECT_EQ(floats(out), (Floats{2, 1, 4, 2}));
}

TEST(IndexError, OnTheCpuADonatedTensorSurvivesUnlessItWasOverwritten) {
  const auto update = [](Tensor state, Tensor at) { return state + take(arange(4), at); };
  const Tensor at = tensor<std::int64_t>({4}, {1}, Device::cpu());
  Tensor state = tensor({5.0F}, {1}, Device::cpu());

  const auto unfused = trace(update, {.donate = {0}, .fuse = false});
  EXPECT_THAT(error_of([&] { unfused(std::move(state), at); }), HasSubstr("index 4"));
  EXPECT_EQ(floats(state), Floats{5});  // NOLINT(bugprone-use-after-move)

  const auto fused = trace(update, {.donate = {0}});
  EXPECT_THAT(error_of([&] { fused(std::move(state), at); }), HasSubstr("index 4"));
  EXPECT_THAT(error_of([&] { floats(state); }), HasSubstr("it was donated"));
}

TEST(IndexError, ReachesOnlyTheThreadThatCausedIt) {
  const auto f = look_up();
  const Tensor table = counting({4});
  const std::jthread careless([&] {
    for (int i = 0; i < 50; ++i) {
      EXPECT_EQ(error_of([&] { floats(f(table, indices({4 + i}))); }),
                out_of_range(4 + i, 4, kLookUpLine));
    }
  });
  for (int i = 0; i < 50; ++i) EXPECT_EQ(floats(f(table, indices({i % 4}))), Floats{i % 4 + 1.0F});
}

}  // namespace
}  // namespace jit::test
