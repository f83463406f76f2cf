#include "runtime/disk_cache.h"

#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "base/errors.h"
#include "runtime/os/os.h"
#include "runtime/settings.h"

namespace jit::runtime::disk_cache {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "fusejit plan 1\n";

struct Entry {
  fs::file_time_type used;
  std::uintmax_t bytes;
  fs::path path;
};

/// Entries are machine code, so only a folder that no other user can write will do.
std::optional<fs::path> private_folder() {
  const std::optional<fs::path> root = cache_dir();
  if (!root) return std::nullopt;
  os::make_private_folder(*root / "plans");
  return *root / "plans";
}

/// With the key in it, an entry that was copied over another is damage too.
std::string header(const std::string& key, std::string_view payload) {
  return fmt::format("{}{}\n{}\n", kFormat, key, make_key(payload));
}

/// Drafts that a killed process left behind count as entries, and so are evicted in time.
std::vector<Entry> list_entries() {
  std::vector<Entry> entries;
  const std::optional<fs::path> folder = private_folder();
  std::error_code error;  // another process may be removing what we look at
  for (fs::directory_iterator file(folder.value_or(""), error), end; file != end;
       file.increment(error)) {
    if (file->path().filename().string().find(".plan") == std::string::npos) continue;
    const std::uintmax_t bytes = file->file_size(error);
    if (!error) entries.push_back({file->last_write_time(error), bytes, file->path()});
  }
  return entries;
}

/// Removes the entries used longest ago until at most `limit` bytes remain.
Usage shrink_to(std::uintmax_t limit) {
  std::vector<Entry> entries = list_entries();
  std::ranges::sort(entries, std::greater(), &Entry::used);
  Usage removed;
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += std::max<std::uintmax_t>(entry.bytes, 1);
    if (std::error_code error; total > limit && fs::remove(entry.path, error)) {
      ++removed.entries;
      removed.bytes += entry.bytes;
    }
  }
  return removed;
}

}  // namespace

std::string make_key(std::string_view description) {
  const XXH128_hash_t hash = XXH3_128bits(description.data(), description.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<Plan> load(const std::string& key) {
  try {
    const std::optional<fs::path> folder = private_folder();
    if (!folder) return std::nullopt;
    const fs::path path = *folder / (key + ".plan");
    std::error_code error;
    if (!fs::is_regular_file(path, error)) return std::nullopt;

    const std::string bytes = os::read_file(path);
    const std::size_t header_size = std::min(header(key, "").size(), bytes.size());
    const std::string_view payload = std::string_view(bytes).substr(header_size);
    if (!bytes.starts_with(header(key, payload))) return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), error);
    return decode_plan(payload);
  } catch (const Error&) {
    return std::nullopt;  // the store that follows a miss reports the cause
  }
}

void store(const std::string& key, const Plan& plan) {
  try {
    const std::optional<fs::path> folder = private_folder();
    if (!folder) return;
    const std::string payload = encode(plan);
    os::replace_file(*folder / (key + ".plan"), {header(key, payload), payload});

    // Listing a large cache takes longer than compiling. So the key, being random, picks about one
    // store for each 64th of the limit that is written.
    const std::size_t period = cache_limit() / 64 / payload.size() + 1;
    if (XXH3_64bits(key.data(), key.size()) % period == 0) shrink_to(cache_limit());
  } catch (const Error& error) {
    std::string cause = error.what();
    if (const std::size_t at = cause.find(key); at != std::string::npos)
      cause.replace(at, key.size(), "*");
    warn_once("compiled code is not being kept on disk: " + cause);
  }
}

Usage usage() {
  Usage total;
  for (const Entry& entry : list_entries()) {
    ++total.entries;
    total.bytes += entry.bytes;
  }
  return total;
}

Usage clear() { return shrink_to(0); }

}  // namespace jit::runtime::disk_cache
