#include "runtime/cuda/report_pool.h"

#include <algorithm>
#include <utility>

namespace jit::runtime::cuda {
namespace {

constexpr std::size_t kReportsPerSlab = 4096;

}  // namespace

ReportPool::~ReportPool() {
  const Activation active(context_);
  for (void* slab : slabs_) driver().cuMemFreeHost(slab);
}

IndexReport* ReportPool::find_block(std::size_t count) {
  const std::lock_guard lock(mutex_);
  if (std::vector<IndexReport*>& blocks = free_[count]; !blocks.empty()) {
    IndexReport* block = blocks.back();
    blocks.pop_back();
    return block;
  }
  if (unused_.size() < count) {
    const Activation active(context_);
    const std::size_t size = std::max(count, kReportsPerSlab);
    void* slab = nullptr;
    check(driver().cuMemAllocHost(&slab, size * sizeof(IndexReport)), "allocate pinned memory");
    slabs_.push_back(slab);
    unused_ = {static_cast<IndexReport*>(slab), size};
  }
  return std::exchange(unused_, unused_.subspan(count)).data();
}

std::shared_ptr<IndexReport[]> ReportPool::take(std::size_t count) {
  IndexReport* block = find_block(count);
  std::uninitialized_value_construct_n(block, count);
  return {block, [pool = shared_from_this(), count](IndexReport* released) {
            const std::lock_guard lock(pool->mutex_);
            pool->free_[count].push_back(released);
          }};
}

}  // namespace jit::runtime::cuda
