#include "runtime/cpu/thread_pool.h"

#include <algorithm>
#include <latch>
#include <thread>

#include <gtest/gtest.h>

namespace jit::runtime::cpu {
namespace {

bool runs_each_chunk_once(int threads, int chunks) {
  std::vector<int> runs(chunks);
  parallel_for(threads, chunks, [&](std::int64_t chunk) { ++runs[chunk]; });
  return std::ranges::count(runs, 1) == chunks;
}

TEST(ThreadPool, RunsEachChunkOnce) {
  for (int round = 0; round < 2000; ++round)
    ASSERT_TRUE(runs_each_chunk_once(1 + round % 5, round % 23));
}

TEST(ThreadPool, ReallyUsesItsThreads) {
  std::latch all_inside(3);  // it opens only if three chunks run at once
  std::array<std::thread::id, 3> ids;
  parallel_for(3, 3, [&](std::int64_t chunk) {
    ids[chunk] = std::this_thread::get_id();
    all_inside.arrive_and_wait();
  });
  EXPECT_TRUE(ids[0] != ids[1] && ids[1] != ids[2] && ids[0] != ids[2]);
}

TEST(ThreadPool, ServesSeveralCallers) {
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([] {
      for (int round = 0; round < 500; ++round) ASSERT_TRUE(runs_each_chunk_once(3, 17));
    });
  }
}

}  // namespace
}  // namespace jit::runtime::cpu
