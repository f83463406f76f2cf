#pragma once

#include <cstddef>
#include <functional>
#include <thread>

namespace jit::os {

/// Starts a thread on another processor than the caller's, though it may move later. Left to
/// itself, Linux often makes it wait for milliseconds behind its creator. Throws std::system_error.
std::thread start_thread(std::function<void()> body);

/// Calls `job` for each number below `count`, each on a thread of its own. The caller does the
/// first, and any that can get no thread. When all are done, it throws what the earliest threw.
void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace jit::os
