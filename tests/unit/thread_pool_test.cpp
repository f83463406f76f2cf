#include "runtime/cpu/thread_pool.h"

#include <algorithm>
#include <latch>
#include <thread>

#include <gtest/gtest.h>

#include "runtime/cpu/team.h"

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

thread_local int member = 0;
std::atomic<unsigned> members_started = 0;

void run_team(void (*body)(void*), void* context, unsigned size, unsigned /*flags*/) {
  std::vector<std::jthread> others;
  for (unsigned i = 1; i < size; ++i) {
    others.emplace_back([=] {
      member = static_cast<int>(i);
      ++members_started;
      body(context);
    });
  }
  body(context);
}

TEST(ThreadPool, YieldsToTheCallersTeam) {
  const int configured = thread_count();
  set_thread_count(3);
  const Team team{4, run_team, [] { return member; }};
  run_with(team, true, [] {
    std::latch all_inside(3);
    std::array<int, 3> members{};
    parallel_for(threads_for(100), 3, [&](std::int64_t /*chunk*/, int thread) {
      members.at(thread) = member;
      all_inside.arrive_and_wait();
    });
    EXPECT_EQ(members, (std::array{0, 1, 2}));
    for (int round = 0; round < 200; ++round) ASSERT_TRUE(runs_each_chunk_once(2, 17));
  });
  run_with(team, false, [] { EXPECT_EQ(threads_for(100), 1); });
  run_with(Team{2}, true, [] { EXPECT_EQ(threads_for(100), 2); });
  EXPECT_EQ(members_started, 3);

  EXPECT_THROW(run_with(team, true, [] { throw std::bad_alloc(); }), std::bad_alloc);
  EXPECT_EQ(threads_for(100), 3);
  set_thread_count(configured);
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
