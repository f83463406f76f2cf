#include "runtime/pool.h"

#include <map>

#include <gtest/gtest.h>

namespace jit::runtime {
namespace {

/// Hands out numbers for addresses, up to a capacity.
struct Ledger final : Pool::Source {
  void* obtain(std::size_t bytes) override {
    if (used + bytes > capacity) return nullptr;
    used += bytes;
    return blocks.emplace(reinterpret_cast<void*>(++requests), bytes).first->first;
  }

  void give_back(void* block, std::size_t bytes) override {
    EXPECT_EQ(blocks.extract(block).mapped(), bytes);
    used -= bytes;
  }

  std::size_t default_limit() override { return limit; }

  std::size_t capacity = SIZE_MAX;
  std::size_t limit = SIZE_MAX;
  std::size_t used = 0;
  std::uintptr_t requests = 0;
  std::map<void*, std::size_t> blocks;
};

TEST(Pool, RoundsUpByAtMostAnEighth) {
  Ledger source;
  Pool pool(source);
  for (std::size_t bytes = 0; bytes < (std::size_t{1} << 50); bytes += bytes / 19 + 97) {
    void* block = pool.allocate(bytes);
    EXPECT_GE(source.blocks.at(block), bytes);
    EXPECT_LE(source.blocks.at(block), bytes + bytes / 8 + 256);
    pool.release(block, bytes);
  }
  pool.trim(0);
  EXPECT_EQ(source.used, 0U);
}

TEST(Pool, ASteadyLoopAsksForNothing) {
  Ledger source;
  Pool pool(source);
  for (int step = 0; step < 100; ++step)
    pool.release(pool.allocate(100'000 + step), 100'000 + step);
  EXPECT_EQ(source.requests, 1U);
}

TEST(Pool, BeyondItsLimitTheOldestGoesBack) {
  Ledger source;
  source.limit = 4096;
  Pool pool(source);
  const std::array<std::size_t, 3> sizes{1024, 2048, 2048};
  const std::array blocks{pool.allocate(sizes[0]), pool.allocate(sizes[1]),
                          pool.allocate(sizes[2])};
  for (int i = 0; i < 3; ++i) pool.release(blocks[i], sizes[i]);
  EXPECT_EQ(source.used, 4096U);
  EXPECT_FALSE(source.blocks.contains(blocks[0]));
}

TEST(Pool, GivesBackWhatItKeepsBeforeFailing) {
  Ledger source;
  source.capacity = 4096;
  Pool pool(source);
  pool.release(pool.allocate(3000), 3000);
  EXPECT_NE(pool.allocate(2048), nullptr);
  EXPECT_EQ(pool.allocate(4096), nullptr);
}

}  // namespace
}  // namespace jit::runtime
