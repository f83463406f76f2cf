#include "runtime/os/threads.h"

#include <pthread.h>
#include <sched.h>

#include <future>
#include <vector>

namespace jit::os {

std::thread start_thread(std::function<void()> body) {
  cpu_set_t all;
  const int here = sched_getcpu();
  if (here < 0 || sched_getaffinity(0, sizeof all, &all) != 0 || CPU_COUNT(&all) < 2)
    return std::thread(std::move(body));

  std::promise<void> placed;
  std::thread thread([all, body = std::move(body), is_placed = placed.get_future()] {
    is_placed.wait();
    sched_setaffinity(0, sizeof all, &all);
    body();
  });
  CPU_CLR(here, &all);
  pthread_setaffinity_np(thread.native_handle(), sizeof all, &all);
  placed.set_value();
  return thread;
}

void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& job) {
  std::vector<std::exception_ptr> failures(count);
  const auto run = [&](std::size_t number) {
    try {
      job(number);
    } catch (...) {
      failures[number] = std::current_exception();
    }
  };
  std::vector<std::thread> threads(count);
  for (std::size_t number = 1; number < count; ++number) {
    try {
      threads[number] = start_thread([&run, number] { run(number); });
    } catch (const std::exception&) {
      break;
    }
  }
  for (std::size_t number = 0; number < count; ++number)
    threads[number].joinable() ? threads[number].join() : run(number);
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace jit::os
