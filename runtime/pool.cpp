#include "runtime/pool.h"

#include <bit>

#include "runtime/settings.h"

namespace jit::runtime {
namespace {

// Classes count units like a float with a three-bit fraction: 1, 2, ... 16, 18, 20, ... 32, 36, ...
constexpr std::size_t kUnit = 256;
constexpr int kFractionBits = 3;

std::size_t class_of(std::size_t bytes) {
  const std::size_t units = bytes == 0 ? 0 : (bytes - 1) / kUnit;
  const int shift = std::max(static_cast<int>(std::bit_width(units)) - kFractionBits - 1, 0);
  return (static_cast<std::size_t>(shift) << kFractionBits) + (units >> shift);
}

std::size_t bytes_of(std::size_t size_class) {
  const std::size_t shift = std::max<std::size_t>(size_class >> kFractionBits, 1) - 1;
  return ((size_class - (shift << kFractionBits) + 1) << shift) * kUnit;
}

}  // namespace

void* Pool::allocate(std::size_t bytes) {
  const std::size_t size_class = class_of(bytes);
  {
    const std::lock_guard lock(mutex_);
    if (size_class < free_.size() && !free_[size_class].empty()) {
      void* block = free_[size_class].back().address;  // the likeliest to be in cache
      free_[size_class].pop_back();
      kept_ -= bytes_of(size_class);
      return block;
    }
  }
  if (void* block = source_.obtain(bytes_of(size_class))) return block;
  trim(0);
  return source_.obtain(bytes_of(size_class));
}

void Pool::release(void* block, std::size_t bytes) {
  const std::size_t size_class = class_of(bytes);
  std::unique_lock lock(mutex_);
  if (size_class >= free_.size()) free_.resize(size_class + 1);
  free_[size_class].push_back({block, clock_++});
  const std::size_t kept = kept_ += bytes_of(size_class);
  const std::optional<std::size_t> set = pool_limit();
  const std::size_t limit = set ? *set : source_.default_limit();
  lock.unlock();
  if (kept > limit) trim(limit);
}

void Pool::trim(std::size_t limit) {
  for (std::unique_lock lock(mutex_); kept_ > limit; lock.lock()) {
    std::deque<Block>* oldest = nullptr;
    for (std::deque<Block>& blocks : free_) {
      if (blocks.empty()) continue;
      if (oldest == nullptr || blocks.front().freed_at < oldest->front().freed_at) oldest = &blocks;
    }
    void* block = oldest->front().address;
    const std::size_t bytes = bytes_of(oldest - free_.data());
    oldest->pop_front();
    kept_ -= bytes;
    lock.unlock();
    source_.give_back(block, bytes);
  }
}

}  // namespace jit::runtime
