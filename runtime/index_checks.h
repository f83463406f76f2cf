#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <jit/error.h>

#include "runtime/binding.h"

namespace jit::runtime {

/// The buffer of a Plan::Check, as kernels write it.
struct IndexReport {
  std::int64_t has_failed = 0;
  std::int64_t index = 0;
};

/// Thrown by a step that stops at the launch which met the index.
class IndexError : public Error {
 public:
  IndexError(const std::string& message, const Plan::Launch& launch)
      : Error(message), launch(&launch) {}

  const Plan::Launch* launch;
};

/// One step's reports of indices that are out of range, and all that it takes to put them in words.
struct IndexChecks {
  /// About the first check that has failed, or empty.
  std::string error() const;
  /// Looks only at what `launch` may have written. `buffers` are the step's.
  void throw_if_failed(const Plan::Launch& launch, std::span<const std::uint64_t> buffers) const;
  void clear() const;

  std::shared_ptr<IndexReport[]> reports;
  Extents axis_sizes;
  /// "file:line" for each check. Where there is none, the error cites `call`.
  std::shared_ptr<const std::vector<std::string>> lines;
  SourceLine call;
};

}  // namespace jit::runtime
