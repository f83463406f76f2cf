#include <sstream>

#include "support/support.h"

namespace jit::test {
namespace {

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

TEST(Tensor, DescribesItself) {
  const Tensor x = tensor(std::vector<std::int16_t>(6), {2, 3});
  EXPECT_EQ(x.dtype(), int16);
  EXPECT_EQ(x.ndim(), 2);
  EXPECT_EQ(x.size(), 6);
  EXPECT_THAT(x.strides(), ElementsAre(3, 1));
  EXPECT_EQ(printed(x.shape()), "[2, 3]");
}

TEST(Tensor, OpsOutsideATraceRunAtOnce) {
  const Tensor x = counting({2, 2});
  EXPECT_THAT(floats(where(x > 1, x * x, -x) + tensor({10.F, 20.F})), ElementsAre(10, 19, 14, 29));
  EXPECT_TRUE(x[1][1] == 3);
}

TEST(Tensor, EagerOpsCompileOnceForAllSizes) {
  const auto cached_plans = [] {
    const std::filesystem::path folder =
        std::filesystem::path(std::getenv("FUSEJIT_CACHE_DIR")) / "plans";
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  const auto work = [](int n) { return full({n, 2}, n) * arange(2) + n; };
  const auto dense_work = [](int n) {
    const Tensor hot = one_hot(argmax(pad(ones({n, n}), {{0, 0}, {n, 1}}), 1), n + 2, float32);
    const Tensor rows = concat({roll(hot, n + 3, 1), tile(nn::relu(hot), {n, 1})});
    return einsum("ij,j->", rows, arange(n + 2)).item<int>();
  };
  work(2);
  dense_work(2);
  const auto before = cached_plans();
  for (int n = 3; n < 30; ++n) EXPECT_EQ((work(n)[{-1, 1}].item<int>()), 2 * n);
  for (const int n : {3, 4, 9}) EXPECT_EQ(dense_work(n), n * (n + 1) + n * n * n);
  EXPECT_EQ(cached_plans(), before);
}

TEST(Tensor, CompoundAssignmentRebindsOnlyItsHandle) {
  const Tensor x = ones({1});
  Tensor y = x;
  y += 2;
  EXPECT_EQ(x.item<int>(), 1);
  EXPECT_EQ(y.item<int>(), 3);
}

TEST(Tensor, ReadingConvertsAsAstypeDoes) {
  const Tensor x = tensor({-2.9F, 0.F, 300.F});
  EXPECT_THAT(x.to_vector<std::int8_t>(), ElementsAre(-2, 0, 127));
  EXPECT_THAT(x.to_vector<bool>(), ElementsAre(true, false, true));
  EXPECT_THAT(tensor(std::vector{true, false}).to_vector<double>(), ElementsAre(1, 0));
  EXPECT_EQ(tensor({1.5F}).astype(bfloat16).item<double>(), 1.5);
}

TEST(Tensor, NumbersStayWeakAndExact) {
  const Tensor third = Tensor(1.0) / 3;
  EXPECT_EQ(third.item<double>(), 1.0 / 3);
  EXPECT_EQ(third.dtype(), float32);
  EXPECT_EQ((ones({1}, float16) * third).dtype(), float16);
  EXPECT_EQ((ones({1}, float64) * third).item<double>(), 1.0 / 3);
  EXPECT_EQ(Tensor(UINT64_MAX).item<std::uint64_t>(), UINT64_MAX);
}

TEST(Tensor, CopiesAndMoves) {
  const Tensor x = counting({2, 3})[{Slice{}, Slice{{}, {}, 2}}];
  const Tensor copy = x.copy();
  EXPECT_NE(copy.data(), x.data());
  EXPECT_THAT(copy.strides(), ElementsAre(2, 1));
  EXPECT_THAT(floats(x.to(Device::cpu()).to(default_device())), ElementsAre(0, 2, 3, 5));
  EXPECT_EQ(x.to(x.device()).data(), x.data());
}

TEST(Tensor, Prints) {
  const std::string device = to_string(default_device());
  EXPECT_EQ(printed(counting({2, 2}) / 10),
            "tensor([[0, 0.1],\n        [0.2, 0.3]], f32[2, 2], " + device + ")");
  EXPECT_EQ(printed(counting({2000})),
            "tensor([0, 1, 2, ..., 1997, 1998, 1999], f32[2000], " + device + ")");
  EXPECT_EQ(printed(zeros({0, 3}, bool_)), "tensor([], bool[0, 3], " + device + ")");
  std::string inside;
  trace([&](Tensor x) { return inside = printed(x), x; })(ones({2}));
  EXPECT_EQ(inside, "traced(f32[2])");
}

TEST(Settings, ReleasedMemoryIsReusedUntilItIsGivenBack) {
  const void* first = empty({1000}).data();
  EXPECT_EQ(empty({1000}).data(), first);
  const Tensor kept = counting({3});
  release_memory();
  EXPECT_THAT(floats(kept), ElementsAre(0, 1, 2));
}

TEST(Settings, TheLogGetsEachCompilation) {
  std::vector<std::string> lines;
  configure({.log = [&](LogLevel, std::string_view text) { lines.emplace_back(text); }});
  trace([](Tensor x) { return x * 77; }, {.name = "logged"})(counting({2}));
  configure({.log = nullptr});
  EXPECT_THAT(lines, ElementsAre(HasSubstr("logged: compiled for (f32[2])")));
}

TEST(Settings, BadValuesAreRefused) {
  EXPECT_THAT(error_of([] { configure({.threads = 0}); }), FailsHere("threads must be from 1"));
  EXPECT_THAT(error_of([] { configure({.device = Device::cuda(99)}); }), FailsHere("cuda:99"));
  EXPECT_THAT(error_of([] { Device::parse("gpu"); }), HasSubstr("use cpu, cuda or cuda:N"));
  EXPECT_THAT(error_of([] { Target("sm_60"); }), HasSubstr("sm_75 and later"));
}

}  // namespace
}  // namespace jit::test
