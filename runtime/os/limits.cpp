#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "runtime/os/os.h"

namespace jit::os {
namespace {

namespace fs = std::filesystem;

/// The numbers at the start of a file. There are none if it is missing or says "max".
std::vector<std::int64_t> numbers_in(const fs::path& path) {
  std::vector<std::int64_t> numbers;
  std::ifstream file(path);
  for (std::int64_t number = 0; file >> number;) numbers.push_back(number);
  return numbers;
}

template <class T>
void tighten(std::optional<T>& limit, std::int64_t value) {
  if (value > 0) limit = std::min(limit.value_or(value), static_cast<T>(value));
}

void read_group(const fs::path& group, ContainerLimits& limits) {
  std::vector<std::int64_t> quota = numbers_in(group / "cpu.max");
  for (const char* name : {"cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
    std::ranges::copy(numbers_in(group / name), std::back_inserter(quota));
  }
  if (quota.size() == 2 && quota[0] > 0 && quota[1] > 0) {
    tighten(limits.cpus, (quota[0] + quota[1] - 1) / quota[1]);
  }
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    for (const std::int64_t bytes : numbers_in(group / name)) tighten(limits.memory, bytes);
  }
}

const ContainerLimits& container_limits() {
  static const ContainerLimits limits = [] {
    std::ostringstream membership;
    membership << std::ifstream("/proc/self/cgroup").rdbuf();
    return read_container_limits("/sys/fs/cgroup", membership.str());
  }();
  return limits;
}

}  // namespace

ContainerLimits read_container_limits(const fs::path& mount, std::string_view membership) {
  ContainerLimits limits;
  std::istringstream lines{std::string(membership)};
  std::string id;
  std::string controllers;  // empty for v2
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    if (!controllers.empty() && controllers != "memory" &&
        ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // A limit on any ancestor applies too. In a container only the top may be visible.
    fs::path group = mount / controllers;
    read_group(group, limits);
    for (const fs::path& name : fs::path(path).relative_path()) read_group(group /= name, limits);
  }
  return limits;
}

int usable_cpus() {
  cpu_set_t mask;
  const int cpus = sched_getaffinity(0, sizeof mask, &mask) == 0
                       ? CPU_COUNT(&mask)
                       : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(std::min(cpus, container_limits().cpus.value_or(cpus)), 1);
}

std::size_t usable_memory() {
  struct sysinfo system{};
  sysinfo(&system);
  const std::size_t bytes = (system.totalram + system.totalswap) * system.mem_unit;
  return std::min(bytes, container_limits().memory.value_or(bytes));
}

}  // namespace jit::os
