#include "base/device.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ostream>

#include "base/errors.h"

namespace jit {
namespace {

constexpr std::array<std::string_view, 4> kLevels{"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};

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
  if (name_ == "cpu" || cuda_architecture(*this) >= kOldestCudaArchitecture) return;
  const std::string given = name_;
  if (name_.starts_with("linux-") && !is_for_windows(name_.substr(6))) name_.erase(0, 6);
  if (x86_level(name_) > 0 || is_for_aarch64(name_)) return;
  fail(
      "unknown target '{}': use cpu, x86-64, x86-64-v2 to x86-64-v4, windows-x86-64 and its "
      "levels, "
      "aarch64, or sm_{} and later",
      given, kOldestCudaArchitecture);
}

Target Target::cuda(int architecture) { return fmt::format("sm_{}", architecture); }

int cuda_architecture(const Target& target) { return number_after("sm_", target.name()); }

int x86_level(std::string_view target) {
  if (is_for_windows(target)) target.remove_prefix(target.find('-') + 1);
  const auto* found = std::ranges::find(kLevels, target);
  return found == kLevels.end() ? 0 : static_cast<int>(found - kLevels.begin()) + 1;
}

Target x86_target(int level) { return std::string(kLevels.at(level - 1)); }

}  // namespace jit
