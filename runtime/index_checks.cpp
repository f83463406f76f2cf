#include "runtime/index_checks.h"

#include "base/errors.h"

namespace jit::runtime {
namespace {

std::string message_of(const IndexChecks& checks, std::size_t i) {
  std::string line = checks.lines != nullptr ? checks.lines->at(i) : "";
  if (line.empty()) line = to_string(checks.call);
  return fmt::format("index {} is out of range for an axis of size {}{}",
                     checks.reports.get()[i].index, checks.axis_sizes[i],
                     line.empty() ? "" : " (at " + line + ")");
}

}  // namespace

std::string IndexChecks::error() const {
  for (std::size_t i = 0; i < axis_sizes.size(); ++i) {
    if (reports.get()[i].has_failed != 0) return message_of(*this, i);
  }
  return "";
}

void IndexChecks::throw_if_failed(const Plan::Launch& launch,
                                  std::span<const std::uint64_t> buffers) const {
  const auto first = reinterpret_cast<std::uintptr_t>(reports.get());
  for (const int buffer : std::span(launch.buffers).last(launch.store_count)) {
    const std::size_t i = (buffers[buffer] - first) / sizeof(IndexReport);
    if (i < axis_sizes.size() && reports.get()[i].has_failed != 0)
      throw IndexError(message_of(*this, i), launch);
  }
}

void IndexChecks::clear() const {
  for (IndexReport& report : std::span(reports.get(), axis_sizes.size())) report.has_failed = 0;
}

}  // namespace jit::runtime
