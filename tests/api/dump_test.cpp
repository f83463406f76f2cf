#include "support/support.h"

namespace jit::test {
namespace {

TEST(Dump, ShowsEachStage) {
  const auto f = trace([](Tensor x) { return x + x * x + x * x * x; });
  const std::string location = "dump_test.cpp\":" + std::to_string(__LINE__ - 1);
  f(counting({64, 64}));

  EXPECT_EQ(count(f.dump(Stage::traced), "multiply %arg0, %arg0"), 2);
  EXPECT_EQ(count(f.dump(Stage::optimized), "multiply %arg0, %arg0"), 1);
  const std::string fused = f.dump(Stage::fused);
  EXPECT_EQ(count(fused, "jit.kernel"), 1);
  EXPECT_EQ(count(fused, "jit.read"), 1);
  EXPECT_EQ(count(fused, "multiply"), 2);
  EXPECT_THAT(fused, HasSubstr(location));
  EXPECT_THAT(f.dump(Stage::plan), HasSubstr("(in0) -> out0 over 4096 elements"));
  EXPECT_THAT(f.dump(Stage::source), HasSubstr(on_cuda() ? "__global__" : "fmul <"));
  EXPECT_THAT(f.dump(Stage::assembly), HasSubstr(on_cuda() ? "ld.global.v4" : "mulps"));
}

TEST(Dump, LargeCapturesAreNeverText) {
  const Tensor small = tensor({1.F});
  const Tensor large = counting({5000});
  const auto f = trace([&] { return large * small; });
  f();
  EXPECT_LT(f.dump(Stage::traced).size(), 1000U);
  EXPECT_EQ(count(f.dump(Stage::traced), "data = \"0x0000803F\""), 1);
}

TEST(Dump, TheEnvironmentCanAskForEveryStage) {
  const TempDir dir;
  const Tensor x = counting({2});
  setenv("FUSEJIT_DUMP", (dir / "stages").c_str(), 1);
  trace([](Tensor t) { return -t; }, {.name = "../up"})(x);
  unsetenv("FUSEJIT_DUMP");
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(dir / "stages")) {
    EXPECT_GT(file.file_size(), 0U);
    names.push_back(file.path().filename());
  }
  EXPECT_THAT(names, AllOf(testing::SizeIs(6), testing::Each(testing::StartsWith("___up-"))));
}

}  // namespace
}  // namespace jit::test
