#include "sim/interpreter/instruction_set.h"

#include <unordered_map>

#include "sim/fault.h"

namespace fusejit::sim {
namespace {

void trap(Thread&, const Instruction&) { refuse(CUDA_ERROR_LAUNCH_FAILED, "the kernel trapped"); }

constexpr Rule kControlRules[] = {{"exit", fixed<exit_thread, 0>}, {"trap", fixed<trap, 0>}};

using RuleIndex = std::unordered_multimap<std::string_view, const Rule*>;

RuleIndex index_rules() {
  RuleIndex index;
  for (const std::span<const Rule> rules :
       {integer_rules(), bit_rules(), float_rules(), conversion_rules(), memory_rules(),
        synchronization_rules(), std::span<const Rule>(kControlRules)}) {
    for (const Rule& rule : rules) index.emplace(rule.name, &rule);
  }
  return index;
}

}  // namespace

void jump(Thread& thread, const Instruction& instruction) {
  thread.next = &instruction + instruction.offset;
}

void exit_thread(Thread& thread, const Instruction&) { thread.state = Thread::State::kExited; }

Form find_form(const Opcode& opcode) {
  static const auto* index = new RuleIndex(index_rules());  // static destructors may load modules
  for (auto [entry, end] = index->equal_range(opcode.name); entry != end; ++entry) {
    if (const Form form = entry->second->select(opcode); form.run != nullptr) return form;
  }
  return {};
}

}  // namespace fusejit::sim
