#include "codegen/schedule.h"

#include <algorithm>
#include <span>

namespace jit::codegen {
namespace {

bool varies_by_itself(const Kernel& kernel, const Instruction& instruction) {
  if (instruction.prim != Prim::load && instruction.prim != Prim::iota)
    return instruction.prim == Prim::prefix_sum;
  const Access& access = kernel.accesses[instruction.immediate];
  const bool is_written = access.buffer >= 0 && kernel.buffers[access.buffer].is_output;
  return is_written || std::ranges::any_of(std::span(access.strides).last(kernel.inner_loops),
                                           [](const Quantity& stride) { return !stride.is(0); });
}

/// The `roots` and all that they are computed from, as far as these vary along the row.
std::vector<int> elements_behind(const Kernel& kernel, const std::vector<bool>& varies,
                                 const std::vector<int>& roots) {
  std::vector<bool> needed(kernel.body.size());
  const auto need = [&](int i) {
    if (i >= 0 && varies[i]) needed[i] = true;
  };
  std::ranges::for_each(roots, need);
  std::vector<int> elements;
  for (int i = static_cast<int>(needed.size()); i-- > 0;) {
    if (!needed[i]) continue;
    elements.push_back(i);
    std::ranges::for_each(kernel.body[i].operands, need);
  }
  std::ranges::reverse(elements);
  return elements;
}

}  // namespace

Schedule schedule(const Kernel& kernel) {
  Schedule result;
  std::vector<std::size_t> waits;  // how many passes each instruction must wait for
  const auto pass = [&](std::size_t position) -> Schedule::Pass& {
    if (position >= result.passes.size()) result.passes.resize(position + 1);
    return result.passes[position];
  };
  for (int i = 0; const Instruction& instruction : kernel.body) {
    bool varies = varies_by_itself(kernel, instruction);
    std::size_t wait = 0;
    for (const int operand : instruction.operands) {
      if (operand < 0) continue;
      varies = varies || result.varies[operand];
      wait = std::max(wait, waits[operand]);
    }
    if (instruction.prim == Prim::reduce) {
      varies = false;
      pass(wait++).reductions.push_back(i);
    } else if (!varies) {
      (wait == 0 ? result.before : pass(wait - 1).after).push_back(i);
    }
    result.varies.push_back(varies);
    waits.push_back(wait);
    ++i;
  }

  pass(0);
  std::vector<int> stored;
  for (const Kernel::Store& store : kernel.stores) {
    for (const int i : {store.value, store.offset, store.condition}) {
      if (store.is_per_row || i < 0) continue;
      stored.push_back(i);
      pass(waits[i]);
    }
  }
  for (Schedule::Pass& each : result.passes) {
    std::vector<int> roots = &each == &result.passes.back() ? stored : std::vector<int>();
    for (const int i : each.reductions) roots.push_back(kernel.body[i].operands[0]);
    each.elements = elements_behind(kernel, result.varies, roots);
  }
  return result;
}

}  // namespace jit::codegen
