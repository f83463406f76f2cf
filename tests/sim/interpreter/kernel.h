// A kernel decoded for running: calls inlined, names resolved, one handler for each instruction.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "sim/ptx/syntax.h"

namespace fusejit::sim {

struct Instruction;
struct Thread;

using Handler = void (*)(Thread&, const Instruction&);

// An index into a thread's registers. Literals, the addresses of variables and special registers
// have slots too, so handlers know one kind of operand.
using Slot = uint32_t;

// The slots that every kernel has. Those that end in X are followed by Y and Z.
enum FixedSlot : Slot {
  kTrueSlot,
  kDiscardSlot,
  kLaneSlot,
  kWarpSizeSlot,
  kDynamicSharedSlot,
  kThreadIndexX,
  kBlockSizeX = kThreadIndexX + 3,
  kBlockIndexX = kBlockSizeX + 3,
  kGridSizeX = kBlockIndexX + 3,
  kFixedSlots = kGridSizeX + 3,
};

enum class Rounding : uint8_t { kNearest, kZero, kDown, kUp };

struct FloatMode {
  bool operator==(const FloatMode&) const = default;

  Rounding rounding = Rounding::kNearest;
  bool to_integer = false;  // .rni, .rzi, .rmi or .rpi
  bool flush = false;       // .ftz
  bool saturate = false;    // .sat
};

struct Instruction {
  Handler run = nullptr;
  Slot guard = kTrueSlot;
  bool guard_negated = false;
  Space space = Space::kGeneric;
  FloatMode mode;
  std::array<Slot, 6> operands = {};  // as written, with lists flattened
  int64_t offset = 0;                 // added to an address, or a branch's distance
  uint32_t site = 0;                  // numbers the instructions that may touch global memory
  int line = 0;
};

struct Kernel {
  struct Parameter {
    size_t offset;
    size_t size;
  };

  std::string name;
  std::vector<Instruction> code;
  std::vector<uint64_t> registers;  // a thread's initial ones
  std::vector<Parameter> parameters;
  size_t parameter_bytes = 0;
  size_t shared_bytes = 0;  // without the dynamic part, which starts at kDynamicSharedSlot's value
  size_t frame_bytes = 0;   // a thread's local memory and call parameters
  uint32_t sites = 0;
  std::optional<Extents> max_block;
  std::optional<Extents> required_block;
};

}  // namespace fusejit::sim
