#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/cuda/context.h"
#include "runtime/index_checks.h"
#include "runtime/os/mutex.h"

namespace jit::runtime::cuda {

/// Index reports in pinned memory. Kernels write it directly, and only on failure, so a check that
/// passes costs no copy. Its blocks share its ownership.
class ReportPool : public std::enable_shared_from_this<ReportPool> {
 public:
  explicit ReportPool(int device) : context_(device) {}
  ~ReportPool();
  ReportPool(const ReportPool&) = delete;
  ReportPool& operator=(const ReportPool&) = delete;

  /// Zeroed. Keep them until no kernel can write them any more.
  std::shared_ptr<IndexReport[]> take(std::size_t count);

 private:
  IndexReport* find_block(std::size_t count);

  const Context context_;
  os::Mutex mutex_;
  std::vector<void*> slabs_;
  std::span<IndexReport> unused_;                          // of the last slab
  std::map<std::size_t, std::vector<IndexReport*>> free_;  // by count
};

}  // namespace jit::runtime::cuda
