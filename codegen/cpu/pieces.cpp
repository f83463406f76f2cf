#include "codegen/cpu/pieces.h"

#include <algorithm>
#include <map>
#include <set>

#include "codegen/cpu/dataflow.h"

namespace jit::codegen::cpu {
namespace {

// In instructions: what a piece's loop takes, and what all may take beyond twice the whole.
constexpr std::size_t kLoopSize = 8;
constexpr std::size_t kSpareSize = 24;
// Along an outer loop a bound is one scalar test, so only many are worth removing.
constexpr std::size_t kFewestOuterBounds = 6;

/// Where along a loop a bound holds.
struct Stretch {
  std::int64_t begin;
  std::int64_t end;
  int access;
};

/// By their conditions.
using Stretches = std::map<int, Stretch>;

Stretches static_bounds_along(const Kernel& kernel, std::size_t loop) {
  Stretches found;
  for (const Bound& bound : find_bounds(kernel)) {
    const Instruction& limit = kernel.body[bound.limit];
    const Access& index = kernel.accesses[bound.access];
    const auto [step, is_unknown] = index.strides[loop];
    const auto moves = [](const Quantity& stride) { return !stride.is(0); };
    if (bound.shift >= 0 || limit.prim != Prim::constant || index.offset.is_argument ||
        is_unknown || step <= 0 || std::ranges::count_if(index.strides, moves) > 1) {
      continue;
    }
    const auto size = static_cast<std::int64_t>(limit.immediate);
    std::int64_t room = 0;
    if (size < 0 || __builtin_sub_overflow(size, index.offset.value, &room)) continue;
    const auto steps_in = [&](std::int64_t gap) { return gap <= 0 ? 0 : (gap - 1) / step + 1; };
    found[bound.condition] = {steps_in(room - size), steps_in(room), bound.access};
  }
  return found;
}

std::optional<bool> truth_of(const Kernel& kernel, int i) {
  if (i < 0 || kernel.body[i].prim != Prim::constant) return std::nullopt;
  return kernel.body[i].immediate != 0;
}

/// Simplifies an instruction by its constant conditions. Returns what stands for it.
int fold(Kernel& kernel, int i) {
  Instruction& instruction = kernel.body[i];
  const auto [a, b, c] = instruction.operands;
  if (instruction.prim == Prim::select) {
    if (const std::optional<bool> truth = truth_of(kernel, a)) return *truth ? b : c;
  } else if (instruction.prim == Prim::bit_and && instruction.dtype == bool_) {
    if (const std::optional<bool> truth = truth_of(kernel, a)) return *truth ? b : a;
    if (const std::optional<bool> truth = truth_of(kernel, b)) return *truth ? a : b;
  } else if (instruction.prim == Prim::load) {
    if (truth_of(kernel, b) == true) instruction.operands[1] = -1;
    if (truth_of(kernel, b) == false) instruction = {Prim::constant, instruction.dtype};
  }
  return i;
}

Kernel specialized(Kernel kernel, const Stretches& bounds, std::int64_t index) {
  std::vector<int> stand_ins;
  stand_ins.reserve(kernel.body.size());
  const auto replace = [&](int& i) { i = i < 0 ? i : stand_ins[i]; };
  for (int i = 0; i < std::ssize(kernel.body); ++i) {
    std::ranges::for_each(kernel.body[i].operands, replace);
    if (const auto bound = bounds.find(i); bound != bounds.end()) {
      const bool holds = bound->second.begin <= index && index < bound->second.end;
      kernel.body[i] = {.prim = Prim::constant, .dtype = bool_, .immediate = holds ? 1U : 0U};
    }
    stand_ins.push_back(fold(kernel, i));
  }
  for (Kernel::Store& store : kernel.stores) {
    for (int* operand : {&store.value, &store.offset, &store.condition}) replace(*operand);
  }
  remove_dead_instructions(kernel);
  return kernel;
}

std::optional<Pieces> cut_along(const Kernel& kernel, std::size_t loop) {
  const Stretches bounds = static_bounds_along(kernel, loop);
  if (bounds.size() < (loop + 1 == kernel.extents.size() ? 1 : kFewestOuterBounds)) return {};

  const auto [length, is_unknown] = kernel.extents[loop];
  const std::int64_t last = is_unknown ? Pieces::kNoEnd : length;
  std::set<std::int64_t> ends{last};
  for (const auto& [condition, stretch] : bounds)
    ends.insert({std::min(stretch.begin, last), std::min(stretch.end, last)});
  ends.erase(0);
  if (ends.empty()) return {};

  Pieces cut{.loop = loop, .access = bounds.begin()->second.access};
  std::size_t size = 0;
  for (std::int64_t begin = 0; const std::int64_t end : ends) {
    cut.pieces.push_back({begin, end, specialized(kernel, bounds, begin)});
    size += cut.pieces.back().kernel.body.size() + kLoopSize;
    if (size > 2 * kernel.body.size() + kSpareSize) return {};
    begin = end;
  }
  return cut;
}

}  // namespace

Pieces cut_at_bounds(const Kernel& kernel) {
  for (std::size_t loop = kernel.extents.size(); loop-- > 0;) {
    if (std::optional<Pieces> cut = cut_along(kernel, loop)) return *std::move(cut);
  }
  return {.pieces = {{.kernel = kernel}}};
}

}  // namespace jit::codegen::cpu
