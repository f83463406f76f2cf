// Barriers, shuffles and votes. Each has two halves: a thread arrives and offers a value, and once
// the others have, it resumes and sees theirs.
#include <algorithm>

#include "sim/fault.h"
#include "sim/interpreter/instruction_set.h"
#include "sim/interpreter/launch_memory.h"

namespace fusejit::sim {
namespace {

void wait_for_warp(Thread& thread, Slot lanes, uint32_t offered, Thread::Resume resume) {
  thread.awaited_lanes = thread.get<uint32_t>(lanes);
  if ((thread.awaited_lanes >> thread.lane() & 1) == 0) {
    refuse(CUDA_ERROR_ILLEGAL_INSTRUCTION, "lane {} is not in its own mask {:#x}", thread.lane(),
           thread.awaited_lanes);
  }
  thread.state = Thread::State::kWaitsForWarp;
  thread.offered = offered;
  thread.resume = resume;
}

void wait_for_block(Thread& thread, uint32_t offered, Thread::Resume resume) {
  thread.state = Thread::State::kWaitsForBlock;
  thread.offered = offered;
  thread.resume = resume;
}

// Only this orders a warp's accesses to shared memory. Shuffles and votes promise nothing.
void warp_barrier(Thread& thread, const Instruction& instruction) {
  wait_for_warp(thread, instruction.operands[0], 0,
                [](Thread& self, const Instruction&, const Meeting& meeting) {
                  if (std::cmp_equal(self.lane(), std::countr_zero(meeting.lanes))) {
                    self.memory->shared().synchronize_warp(self.index / kWarpSize, meeting.lanes);
                  }
                });
}

void block_barrier(Thread& thread, const Instruction&) {
  wait_for_block(thread, 0, [](Thread&, const Instruction&, const Meeting&) {});
}

// Decide gets how many threads offered true, and how many took part.
template <auto Decide>
void reducing_barrier(Thread& thread, const Instruction& instruction) {
  const auto resume = [](Thread& self, const Instruction& barrier, const Meeting& meeting) {
    uint32_t ayes = 0;
    uint32_t present = 0;
    for (const Thread& other : meeting.threads) {
      if (other.state == Thread::State::kExited) continue;
      ayes += other.offered;
      ++present;
    }
    self.set(barrier.operands[0], Decide(ayes, present));
  };
  wait_for_block(thread, thread.get<bool>(instruction.operands[2]), resume);
}

// Decide gets the lanes that offered true, and those that took part.
template <auto Decide>
void vote(Thread& thread, const Instruction& instruction) {
  const auto resume = [](Thread& self, const Instruction& ballot, const Meeting& meeting) {
    uint32_t ayes = 0;
    for (const Thread& other : meeting.threads)
      ayes |= uint32_t{other.offered != 0} << other.lane();
    self.set(ballot.operands[0], Decide(ayes & meeting.lanes, meeting.lanes));
  };
  wait_for_warp(thread, instruction.operands[2], thread.get<bool>(instruction.operands[1]), resume);
}

constexpr auto kAny = [](uint32_t ayes, uint32_t) { return ayes != 0; };
constexpr auto kAll = [](uint32_t ayes, uint32_t present) { return ayes == present; };
constexpr auto kTally = [](uint32_t ayes, uint32_t) { return ayes; };

enum class Shuffle { kUp, kDown, kButterfly, kIndex };

// `bounds` holds a mask that splits the warp into segments, and the last lane to read in each.
std::optional<int> source_lane(Shuffle kind, int lane, int selector, int bounds) {
  const int segment_mask = bounds >> 8 & 31;
  const int first = lane & segment_mask;
  const int limit = first | (bounds & 31 & ~segment_mask);
  const int sources[] = {lane - selector, lane + selector, lane ^ selector,
                         first | (selector & ~segment_mask)};
  const int source = sources[static_cast<int>(kind)];
  const bool in_range = kind == Shuffle::kUp ? source >= limit : source <= limit;
  return in_range ? std::optional(source) : std::nullopt;
}

// "shfl.sync result[|in_range], value, selector, bounds, lanes"
template <Shuffle Kind, size_t Results>
void finish_shuffle(Thread& thread, const Instruction& instruction, const Meeting& meeting) {
  const int lane = thread.lane();
  const std::optional<int> source =
      source_lane(Kind, lane, thread.get<int>(instruction.operands[Results + 1]) & 31,
                  thread.get<int>(instruction.operands[Results + 2]));
  if ((meeting.lanes >> source.value_or(lane) & 1) != 0) {
    thread.set(instruction.operands[0], meeting.threads[source.value_or(lane)].offered);
  } else {
    thread.memory->hazards().report(
        Hazard::kAbsentLane, thread,
        fmt::format("the shuffle reads lane {}, which takes no part", *source));
  }
  if constexpr (Results == 2) thread.set(instruction.operands[1], source.has_value());
}

template <Shuffle Kind, size_t Results>
void start_shuffle(Thread& thread, const Instruction& instruction) {
  wait_for_warp(thread, instruction.operands[Results + 3],
                thread.get<uint32_t>(instruction.operands[Results]), finish_shuffle<Kind, Results>);
}

template <Shuffle Kind>
Form shuffle(const Opcode& opcode) {
  return opcode.destinations == 2 ? Form{start_shuffle<Kind, 2>, 6}
                                  : Form{start_shuffle<Kind, 1>, 5};
}

constexpr Rule kRules[] = {
    {"bar.sync", fixed<block_barrier, 1>},
    {"barrier.sync", fixed<block_barrier, 1>},
    {"bar.red.or", fixed<reducing_barrier<kAny>, 3>},
    {"bar.red.and", fixed<reducing_barrier<kAll>, 3>},
    {"bar.red.popc", fixed<reducing_barrier<kTally>, 3>},
    {"bar.warp.sync", fixed<warp_barrier, 1>},
    {"vote.sync.any", fixed<vote<kAny>, 3>},
    {"vote.sync.all", fixed<vote<kAll>, 3>},
    {"vote.sync.ballot", fixed<vote<kTally>, 3>},
    {"shfl.sync.up", shuffle<Shuffle::kUp>},
    {"shfl.sync.down", shuffle<Shuffle::kDown>},
    {"shfl.sync.bfly", shuffle<Shuffle::kButterfly>},
    {"shfl.sync.idx", shuffle<Shuffle::kIndex>},
};

}  // namespace

std::span<const Rule> synchronization_rules() { return kRules; }

}  // namespace fusejit::sim
