#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "runtime/os/mutex.h"

namespace jit::runtime {

/// Keeps freed blocks for reuse, so that a steady step asks the system for nothing. Sizes are
/// rounded up by at most an eighth. Beyond the limit, the blocks that were freed longest ago go
/// back.
class Pool {
 public:
  class Source {
   public:
    virtual ~Source() = default;
    /// Null if there is no memory.
    virtual void* obtain(std::size_t bytes) = 0;
    virtual void give_back(void* block, std::size_t bytes) = 0;
    /// How much to keep unless the user has set a limit.
    virtual std::size_t default_limit() = 0;
  };

  explicit Pool(Source& source) : source_(source) {}
  ~Pool() { trim(0); }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// Null if there is no memory even after giving back all that is kept.
  void* allocate(std::size_t bytes);
  void release(void* block, std::size_t bytes);
  /// Gives back blocks until at most `limit` bytes are kept.
  void trim(std::size_t limit);

 private:
  struct Block {
    void* address;
    std::uint64_t freed_at;
  };

  Source& source_;
  os::Mutex mutex_;
  std::vector<std::deque<Block>> free_;  // by size class, oldest first
  std::size_t kept_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace jit::runtime
