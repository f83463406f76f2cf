#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/plan/plan.h"

// One checksummed file for each Plan, published by rename, in a folder private to the user. Nothing
// that goes wrong here fails a call: damage is a miss, and an unusable folder gets one warning.

namespace jit::runtime::disk_cache {

/// A 128-bit hash of all that the Plan depends on, in hexadecimal.
std::string make_key(std::string_view description);

std::optional<Plan> load(const std::string& key);
void store(const std::string& key, const Plan& plan);

struct Usage {
  std::int64_t entries = 0;
  std::uintmax_t bytes = 0;
};

/// These two fail if the folder is unusable.
Usage usage();
/// Returns what it removed.
Usage clear();

}  // namespace jit::runtime::disk_cache
