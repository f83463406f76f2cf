#include "runtime/os/threads.h"

#include <stdexcept>

#include <gtest/gtest.h>

#include "runtime/os/os.h"

namespace jit::os {
namespace {

TEST(Threads, MayUseAllOfTheirCreatorsProcessors) {
  const int before = usable_cpus();
  int inside = 0;
  start_thread([&] { inside = usable_cpus(); }).join();
  EXPECT_EQ(inside, before);
  EXPECT_EQ(usable_cpus(), before);
}

TEST(Threads, SideBySideAllFinishBeforeTheEarliestFailureIsThrown) {
  std::vector<int> runs(5);
  try {
    run_side_by_side(runs.size(), [&](std::size_t number) {
      ++runs[number];
      if (number % 2 == 1) throw std::runtime_error(std::to_string(number));
    });
    FAIL() << "nothing was thrown";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "1");
  }
  EXPECT_EQ(runs, std::vector(5, 1));
}

}  // namespace
}  // namespace jit::os
