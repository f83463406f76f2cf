#include <sstream>

#include "support/support.h"

namespace jit::test {
namespace {

TEST(Report, TellsCompilingFromSteps) {
  const auto f = trace([](Tensor x) { return x * 123 + 1; }, {.name = "scaled"});
  const std::string where = line(-1);
  EXPECT_EQ(f.report().cache, "none");
  for (int i = 0; i < 6; ++i) f(counting({10}));

  const Report report = f.report();
  const auto [trace_ms, passes, codegen, backend, load] = report.phases_ms;
  for (const double phase : {trace_ms, passes, codegen, backend, load}) EXPECT_GT(phase, 0);
  EXPECT_DOUBLE_EQ(report.compile_ms, trace_ms + passes + codegen + backend + load);
  EXPECT_EQ(report.compilations, 1);
  EXPECT_EQ(report.cache, "miss");

  const Report::Steps& steps = report.steps;
  EXPECT_EQ(steps.device, to_string(default_device()));
  EXPECT_FALSE(steps.device_name.empty());
  EXPECT_GT(steps.first_step_ms, 0);
  EXPECT_EQ(steps.step_ms.count, 5);
  EXPECT_TRUE(0 < steps.step_ms.p10 && steps.step_ms.p10 <= steps.step_ms.median &&
              steps.step_ms.median <= steps.step_ms.p90);
  EXPECT_EQ(steps.kernels.at(0).kind, "pointwise");
  EXPECT_THAT(steps.kernels.at(0).source_lines, ElementsAre(where));

  std::ostringstream table;
  table << report;
  EXPECT_THAT(table.str(),
              AllOf(HasSubstr("scaled(f32[10])"), HasSubstr("5 steps"), HasSubstr(where)));
}

TEST(Report, SpeaksForTheSignatureCalledMost) {
  const auto f = trace([](Tensor x) { return -x; });
  for (const int n : {2, 3, 3, 3, 4}) f(counting({n}));
  const Report report = f.report();
  EXPECT_EQ(report.signatures.size(), 3U);
  EXPECT_EQ(report.steps.signature, "(f32[3])");
  EXPECT_EQ(report.steps.step_ms.count, 2);
}

TEST(Report, StaysBoundedAndKeepsWhatIsCalledMost) {
  const auto f = trace([](Tensor x) { return -x; });
  const Tensor x = counting({2});
  for (int i = 0; i < 3000; ++i) f(x);
  for (int n = 3; n < 400; ++n) f(counting({n}));
  const Report report = f.report();
  EXPECT_EQ(report.signatures.size(), 128U);
  EXPECT_EQ(report.steps.step_ms.count, 2999);
}

TEST(Report, ResetClearsTheTimingsOnly) {
  const auto f = trace([](Tensor x) { return -x; });
  for (int i = 0; i < 3; ++i) f(counting({2}));
  f.reset_report();
  EXPECT_EQ(f.report().steps.step_ms.count, 0);
  EXPECT_EQ(f.report().steps.first_step_ms, 0);
  f(counting({2}));
  EXPECT_EQ(f.report().steps.step_ms.count, 1);
  EXPECT_EQ(f.report().compilations, 1);
}

TEST(Report, JsonHasEveryKeyAndEscapesNames) {
  const auto f = trace([](Tensor x) { return -x; }, {.name = "a\"b\xff"});
  f(counting({2}));
  const std::string json = f.report().to_json();
  for (const std::string key :
       {"device", "device_name", "compile_ms", "phases_ms", "compilations", "recompile_reasons",
        "cache", "first_step_ms", "step_ms", "call_ms", "steps_per_call", "launches", "kernels",
        "peak_bytes", "signatures"}) {
    EXPECT_THAT(json, HasSubstr("\n  \"" + key + "\": "));
  }
  EXPECT_THAT(json, HasSubstr(R"("a\"b)"));
}

}  // namespace
}  // namespace jit::test
