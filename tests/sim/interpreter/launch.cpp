// The scheduler. Blocks run one after another. In a block, each warp runs as far as the next
// barrier; in a warp, each thread runs as far as the next instruction where threads meet.
#include "sim/interpreter/launch.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <fstream>

#include "sim/fault.h"
#include "sim/interpreter/float_mode.h"
#include "sim/interpreter/launch_memory.h"

namespace fusejit::sim {
namespace {

using State = Thread::State;

class Scheduler {
 public:
  Scheduler(const Launch& launch, const GlobalMemory& global, Counters& counters)
      : launch_(launch),
        kernel_(*launch.kernel),
        counters_(counters),
        memory_(launch, global, counters),
        threads_(volume(launch.block)) {
    for (uint32_t index = 0; index < threads_.size(); ++index) {
      const Extents& size = launch.block;
      thread_indices_.push_back(
          {index % size[0], index / size[0] % size[1], index / size[0] / size[1]});
    }
  }

  void run_block(const Extents& block_index) {
    block_index_ = block_index;
    memory_.shared().start_block();
    for (uint32_t index = 0; index < threads_.size(); ++index) {
      threads_[index] = {.next = kernel_.code.data(), .memory = &memory_, .index = index};
    }
    do {
      for (size_t first = 0; first < threads_.size(); first += kWarpSize) {
        run_warp(std::span(threads_).subspan(first,
                                             std::min<size_t>(kWarpSize, threads_.size() - first)));
      }
    } while (release_barrier());
  }

 private:
  void run_warp(std::span<Thread> warp) {
    do {
      for (Thread& thread : warp) {
        if (thread.state == State::kRunning) run_thread(thread);
      }
    } while (release_lanes(warp));
    memory_.traffic().finish_warp();
  }

  void run_thread(Thread& thread) {
    if (thread.registers == nullptr) start(thread);
    int64_t executed = 0;
    try {
      for (; thread.state == State::kRunning; ++executed) {
        const Instruction& instruction = *thread.next++;
        if (thread.get<bool>(instruction.guard) != instruction.guard_negated)
          instruction.run(thread, instruction);
      }
    } catch (const Error& error) {
      throw Error{error.code, memory_.hazards().locate(thread, error.cause)};
    }
    counters_.instructions += executed;
    if (thread.state == State::kExited) idle_registers_.push_back(thread.registers);
  }

  // A thread takes over the registers of one that has exited, so most kernels need a single set.
  void start(Thread& thread) {
    if (idle_registers_.empty()) {
      std::vector<uint64_t>& fresh = storage_.emplace_back(kernel_.registers);
      fresh.resize(fresh.size() + (kernel_.frame_bytes + 7) / 8);
      std::ranges::copy(launch_.block, &fresh[kBlockSizeX]);
      std::ranges::copy(launch_.grid, &fresh[kGridSizeX]);
      idle_registers_.push_back(fresh.data());
    }
    thread.registers = idle_registers_.back();
    idle_registers_.pop_back();
    thread.frame = reinterpret_cast<std::byte*>(thread.registers + kernel_.registers.size());
    thread.registers[kLaneSlot] = thread.lane();
    std::ranges::copy(thread_indices_[thread.index], &thread.registers[kThreadIndexX]);
    std::ranges::copy(block_index_, &thread.registers[kBlockIndexX]);
  }

  // The lanes that `leader` meets, or none if some have yet to come. Exited ones are not awaited.
  static uint32_t arrived_lanes(std::span<const Thread> warp, const Thread& leader) {
    uint32_t lanes = 0;
    for (const Thread& other : warp) {
      if ((leader.awaited_lanes >> other.lane() & 1) == 0 || other.state == State::kExited)
        continue;
      if (other.state != State::kWaitsForWarp || other.resume != leader.resume ||
          other.awaited_lanes != leader.awaited_lanes) {
        return 0;
      }
      lanes |= 1U << other.lane();
    }
    return lanes;
  }

  // Whether any lane can go on.
  bool release_lanes(std::span<Thread> warp) {
    const Thread* stuck = nullptr;
    for (const Thread& leader : warp) {
      if (leader.state != State::kWaitsForWarp) continue;
      const uint32_t lanes = arrived_lanes(warp, leader);
      if (lanes == 0) {
        stuck = &leader;
        continue;
      }
      for (Thread& thread : warp) {
        if ((lanes >> thread.lane() & 1) != 0) resume(thread, {warp, lanes});
      }
      return true;
    }
    if (stuck == nullptr) return false;
    const std::string cause =
        fmt::format("deadlock: lanes of the mask {:#x} wait elsewhere", stuck->awaited_lanes);
    throw Error{CUDA_ERROR_LAUNCH_TIMEOUT, memory_.hazards().locate(*stuck, cause)};
  }

  // Whether any thread was waiting.
  bool release_barrier() {
    const auto leader = std::ranges::find(threads_, State::kWaitsForBlock, &Thread::state);
    if (leader == threads_.end()) return false;
    for (Thread& thread : threads_) {
      if (thread.next != leader->next) {
        const std::string cause =
            fmt::format("thread {} misses this barrier: it {} at line {}", thread.index,
                        thread.state == State::kExited ? "exited" : "waits", thread.current().line);
        memory_.hazards().report(Hazard::kMissedBarrier, *leader, cause);
      }
      if (thread.state == State::kWaitsForBlock) resume(thread, {threads_, 0});
    }
    memory_.shared().synchronize_block();
    return true;
  }

  static void resume(Thread& thread, const Meeting& meeting) {
    thread.resume(thread, thread.current(), meeting);
    thread.state = State::kRunning;
  }

  const Launch& launch_;
  const Kernel& kernel_;
  Counters& counters_;
  LaunchMemory memory_;
  Extents block_index_ = {};
  std::vector<Thread> threads_;
  std::vector<Extents> thread_indices_;
  std::deque<std::vector<uint64_t>> storage_;  // each holds a thread's registers, then its frame
  std::vector<uint64_t*> idle_registers_;
};

void log_launch(const Launch& launch, const Counters& before, const Counters& after) {
  static const char* const path = std::getenv("FUSEJIT_SIM_LOG");
  if (path == nullptr) return;
  const auto added = [&](int64_t Counters::* counter) { return after.*counter - before.*counter; };
  std::ofstream(path, std::ios::app)
      << fmt::format(R"({{"kernel": "{}", "blocks": {}, "bytes": {}, "sectors": {}, )"
                     R"("sector_bytes": {}}})",
                     launch.kernel->name, int64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2],
                     added(&Counters::bytes_read) + added(&Counters::bytes_written),
                     added(&Counters::sectors), added(&Counters::sector_bytes))
      << '\n';
}

}  // namespace

void run(const Launch& launch, const GlobalMemory& memory, Counters& counters) {
  const DefaultFloatEnvironment environment;
  const Counters before = counters;
  ++counters.launches;
  Scheduler scheduler(launch, memory, counters);
  for (uint32_t z = 0; z < launch.grid[2]; ++z) {
    for (uint32_t y = 0; y < launch.grid[1]; ++y) {
      for (uint32_t x = 0; x < launch.grid[0]; ++x) scheduler.run_block({x, y, z});
    }
  }
  log_launch(launch, before, counters);
}

}  // namespace fusejit::sim
