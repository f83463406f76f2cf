#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/kernel.h"

// What the emitters ask about a kernel.

namespace jit::codegen::cuda {

inline constexpr int kWarp = 32;
/// The widest access of one thread, and the least that memory moves.
inline constexpr int kPackBytes = 16;
inline constexpr int kSectorBytes = 32;

/// Some of a kernel's loops, the outermost first.
using Loops = std::vector<std::size_t>;

Loops outer_loops(const Kernel& kernel);
Loops inner_loops(const Kernel& kernel);
/// The product of their extents, if that is static.
std::optional<std::int64_t> count_of(const Kernel& kernel, const Loops& loops);

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// What a load and a store have in common.
struct Transfer {
  const Access& access;
  int offset;
  int condition;
};

Transfer transfer_of(const Kernel& kernel, const Instruction& load);
Transfer transfer_of(const Kernel& kernel, const Kernel::Store& store);
/// All loads from memory, and all stores.
std::vector<Transfer> transfers(const Kernel& kernel);

/// False for the load of a number, which is passed by value.
bool reads_memory(const Kernel& kernel, const Instruction& instruction);

std::vector<Kernel::Store> element_stores(const Kernel& kernel);
std::vector<Kernel::Store> row_stores(const Kernel& kernel);
/// Their values, offsets and conditions.
std::vector<int> operands_of(const std::vector<Kernel::Store>& stores);

/// For each instruction, whether its value can change with the loop's index.
std::vector<bool> varies_with(const Kernel& kernel, std::size_t loop);

/// The bytes of the widest element that has a unit stride on the loop, or 0 if none has.
int widest_along(const Kernel& kernel, std::size_t loop);

/// How many copies of the body, a power of two up to `wanted`, a thread can have. With more code a
/// kernel is slow to compile, and is not limited by memory anyway.
int affordable_copies(const Kernel& kernel, int wanted);

}  // namespace jit::codegen::cuda
