#include "base/device.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ostream>

#include "base/errors.h"

namespace jit {
namespace {

/// The number that follows `prefix` and ends `text`, or -1.
int number_after(std::string_view prefix, std::string_view text) {
  if (!text.starts_with(prefix)) return -1;
  int number = -1;
  const char* end = text.data() + text.size();
  return std::from_chars(&*text.begin() + prefix.size(), end, number).ptr == end ? number : -1;
}

}  // namespace

Device Device::cuda(int index) {
  if (index < 0) fail("a CUDA device's index cannot be negative, got {}", index);
  return Device(index);
}

Device Device::parse(std::string_view name) {
  if (name == "cpu") return cpu();
  const int index = name == "cuda" ? 0 : number_after("cuda:", name);
  if (index < 0) fail("unknown device '{}': use cpu, cuda or cuda:N", name);
  return cuda(index);
}

std::string to_string(Device device) {
  return device.is_cpu() ? "cpu" : fmt::format("cuda:{}", device.index());
}

std::ostream& operator<<(std::ostream& out, Device device) { return out << to_string(device); }

Target::Target(std::string name) : name_(std::move(name)) {
  if (name_ == "cpu" || x86_level(name_) > 0 ||
      cuda_architecture(*this) >= kOldestCudaArchitecture) {
    return;
  }
  fail("unknown target '{}': use cpu, x86-64, x86-64-v2 to x86-64-v4, or sm_{} and later", name_,
       kOldestCudaArchitecture);
}

Target Target::cuda(int architecture) { return fmt::format("sm_{}", architecture); }

int cuda_architecture(const Target& target) { return number_after("sm_", target.name()); }

int x86_level(std::string_view target) {
  constexpr std::array<std::string_view, 4> levels{"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
  const auto* found = std::ranges::find(levels, target);
  return found == levels.end() ? 0 : static_cast<int>(found - levels.begin()) + 1;
}

}  // namespace jit
