#include "cuda/simulated/fixture.h"

#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

namespace jit::test {

void Simulated::SetUp() {
  release_memory();
  before_ = sim.counters();
}

void Simulated::TearDown() {
  release_memory();
  EXPECT_EQ(sim.counters().live_bytes, before_.live_bytes);
  EXPECT_EQ(sim.counters().live_modules, before_.live_modules);
  EXPECT_THAT(sim.take_faults(), testing::IsEmpty());
}

Counters Simulated::measure(const std::function<Tensor()>& work) const {
  empty({0}).wait();
  sim.reset_counters();
  work().wait();
  return sim.counters();
}

bool rerun_with(const std::string& variables) {
  if (std::getenv("FUSEJIT_TEST_RERUN") != nullptr) return false;
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string command =
      fmt::format("FUSEJIT_TEST_RERUN=1 {} '{}' --gtest_color=no --gtest_filter={}.{}", variables,
                  std::filesystem::read_symlink("/proc/self/exe").string(), test.test_suite_name(),
                  test.name());
  EXPECT_THAT(output_of(command), HasSubstr("[  PASSED  ] 1 test."));
  return true;
}

std::string output_of(const std::string& command) {
  std::FILE* pipe = popen((command + " 2>&1").c_str(), "r");  // NOLINT(bugprone-command-processor)
  if (pipe == nullptr) throw std::runtime_error("cannot run " + command);
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  EXPECT_EQ(pclose(pipe), 0) << command << "\n" << output;
  return output;
}

}  // namespace jit::test
