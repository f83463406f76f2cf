#include "sim/driver/settings.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "sim/fault.h"

namespace fusejit::sim {
namespace {

// A comma list of positive numbers, which may be empty.
std::vector<uint64_t> read_list(const char* variable, std::string_view fallback) {
  const char* value = std::getenv(variable);
  std::vector<uint64_t> numbers;
  for (std::string_view rest = value == nullptr ? fallback : value; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    const auto [end, error] = std::from_chars(item.begin(), item.end(), numbers.emplace_back());
    if (error != std::errc() || end != item.end() || numbers.back() == 0) {
      refuse(CUDA_ERROR_INVALID_VALUE, "{}: '{}' is not a positive number", variable, item);
    }
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
  }
  return numbers;
}

uint64_t read_number(const char* variable, std::string_view fallback) {
  const std::vector<uint64_t> numbers = read_list(variable, fallback);
  if (numbers.size() != 1) refuse(CUDA_ERROR_INVALID_VALUE, "{} must be one number", variable);
  return numbers[0];
}

}  // namespace

Settings read_settings() {
  const std::vector<uint64_t> capabilities = read_list("FUSEJIT_SIM_DEVICES", "90,90");
  const uint64_t max_grid = read_number("FUSEJIT_SIM_MAX_GRID", "2147483647");
  const auto lowered = [&](uint64_t limit) {
    return static_cast<uint32_t>(std::min(limit, max_grid));
  };
  return {
      .capabilities = {capabilities.begin(), capabilities.end()},
      .memory_bytes = read_number("FUSEJIT_SIM_MEMORY", "2147483648"),
      .max_grid = {lowered(2147483647), lowered(65535), lowered(65535)},
  };
}

int read_driver_version() {
  return static_cast<int>(read_number("FUSEJIT_SIM_DRIVER_VERSION", "13000"));
}

}  // namespace fusejit::sim
