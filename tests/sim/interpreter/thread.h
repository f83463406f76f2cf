// One GPU thread. It is plain data, so it can stop at a barrier and go on later.
#pragma once

#include <bit>
#include <span>
#include <type_traits>

#include "sim/interpreter/kernel.h"
#include "sim/memory/access.h"

namespace fusejit::sim {

class LaunchMemory;

// The threads of a warp or a block, once all that must meet at an instruction have arrived.
struct Meeting {
  std::span<const Thread> threads;
  uint32_t lanes;  // those of a warp that take part
};

struct Thread {
  enum class State : uint8_t { kRunning, kWaitsForWarp, kWaitsForBlock, kExited };
  using Resume = void (*)(Thread&, const Instruction&, const Meeting&);

  // A value fills the low bits of its register, and an integer is extended by its own signedness.
  template <class T>
  T get(Slot slot) const {
    if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>(static_cast<uint32_t>(registers[slot]));
    } else if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<double>(registers[slot]);
    } else {
      return static_cast<T>(registers[slot]);
    }
  }

  template <class T>
  void set(Slot slot, T value) {
    if constexpr (std::is_same_v<T, float>) {
      registers[slot] = std::bit_cast<uint32_t>(value);
    } else if constexpr (std::is_same_v<T, double>) {
      registers[slot] = std::bit_cast<uint64_t>(value);
    } else {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an s8 is a number
      registers[slot] = static_cast<uint64_t>(value);
    }
  }

  uint32_t lane() const { return index % kWarpSize; }

  // The instruction that is running, or at which the thread has stopped.
  const Instruction& current() const { return next[-1]; }

  uint64_t* registers = nullptr;  // null until the thread starts
  std::byte* frame = nullptr;
  const Instruction* next = nullptr;
  LaunchMemory* memory = nullptr;
  uint32_t index = 0;  // within the block
  State state = State::kRunning;
  bool carry = false;

  // While it waits.
  uint32_t awaited_lanes = 0;
  uint32_t offered = 0;  // the value that it brings to the meeting
  Resume resume = nullptr;
};

}  // namespace fusejit::sim
