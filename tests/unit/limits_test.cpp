#include <sched.h>
#include <unistd.h>

#include <fstream>

#include <gtest/gtest.h>

#include "runtime/os/os.h"

namespace jit::os {
namespace {

namespace fs = std::filesystem;

class Cgroups : public testing::Test {
 protected:
  ~Cgroups() override { fs::remove_all(mount); }

  void write(const std::string& path, const std::string& text) const {
    fs::create_directories((mount / path).parent_path());
    std::ofstream(mount / path) << text << '\n';
  }

  fs::path mount = fs::temp_directory_path() / ("fusejit-cgroups-" + std::to_string(getpid()));
};

TEST_F(Cgroups, Version2TakesTheTightestAncestorAndRoundsUp) {
  write("pod/cpu.max", "250000 100000");
  write("pod/app/cpu.max", "max 100000");
  write("pod/memory.max", "max");
  write("pod/app/memory.max", "4096");
  const ContainerLimits limits = read_container_limits(mount, "0::/pod/app\n");
  EXPECT_EQ(limits.cpus, 3);
  EXPECT_EQ(limits.memory, 4096U);
}

TEST_F(Cgroups, Version1SeenFromInsideAContainer) {
  write("cpu,cpuacct/cpu.cfs_quota_us", "50000");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000");
  EXPECT_EQ(read_container_limits(mount, "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n").cpus, 1);
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(read_container_limits(mount, "4:cpu,cpuacct:/docker/abc\n").cpus, std::nullopt);
}

TEST(UsableCpus, FollowsTheAffinityMask) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(usable_cpus(), 1);
  sched_setaffinity(0, sizeof before, &before);
}

}  // namespace
}  // namespace jit::os
