#pragma once

#include <filesystem>
#include <map>

#include "base/errors.h"
#include "runtime/loaded_plan.h"
#include "runtime/os/os.h"

// An exported program as a file. docs/export.md has the layout.

namespace jit::runtime::exported {

/// To be raised with any change to what is stored, a Plan's members included.
inline constexpr std::uint32_t kFormatVersion = 1;

/// What a program keeps of the parameters of the function that it was compiled from.
struct Parameters {
  std::vector<int> donated_inputs{};
  std::string structure{};
  /// How Python puts the results together. It is empty if another front end has traced it.
  std::string outline{};
};

struct Contents {
  Labels labels() const;

  std::string name{};
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  std::vector<std::string> symbols{};
  /// Of the ops that the Plans cite.
  std::map<int, std::string> lines{};
  Parameters parameters{};
  /// One for each target. They have the same inputs and outputs.
  std::vector<Plan> plans{};
  /// Dense, and on the host.
  std::vector<Array> captures{};
};

class BadFile : public Failure {
 public:
  using Failure::Failure;
};

class NewerFormat : public Failure {
 public:
  using Failure::Failure;
};

void write(const Contents& contents, const os::Write& write);

/// Every byte is checked before any is believed.
Contents read(const std::filesystem::path& path);

}  // namespace jit::runtime::exported
