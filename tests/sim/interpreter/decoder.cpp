#include "sim/interpreter/decoder.h"

#include <algorithm>

#include "sim/fault.h"
#include "sim/interpreter/instruction_set.h"
#include "sim/interpreter/names.h"

namespace fusejit::sim {
namespace {

constexpr std::pair<std::string_view, Slot> kBuiltInNames[] = {
    {"%tid.x", kThreadIndexX},  {"%tid.y", kThreadIndexX + 1},  {"%tid.z", kThreadIndexX + 2},
    {"%ntid.x", kBlockSizeX},   {"%ntid.y", kBlockSizeX + 1},   {"%ntid.z", kBlockSizeX + 2},
    {"%ctaid.x", kBlockIndexX}, {"%ctaid.y", kBlockIndexX + 1}, {"%ctaid.z", kBlockIndexX + 2},
    {"%nctaid.x", kGridSizeX},  {"%nctaid.y", kGridSizeX + 1},  {"%nctaid.z", kGridSizeX + 2},
    {"%laneid", kLaneSlot},     {"WARP_SZ", kWarpSizeSlot},     {"_", kDiscardSlot},
};

constexpr size_t kDynamicSharedAlignment = 16;

// Places `size` bytes after the `used` ones, and gives their offset.
size_t place(size_t& used, size_t size, size_t alignment) {
  const size_t offset = (used + alignment - 1) / alignment * alignment;
  used = offset + size;
  return offset;
}

size_t list_length(const Operation& operation, size_t operand) {
  if (operand >= operation.operands.size()) return 1;
  return std::max<size_t>(operation.operands[operand].items.size(), 1);
}

class Decoder {
 public:
  Decoder(const Program& program, const VariableAddresses& addresses)
      : program_(program), addresses_(addresses) {
    kernel_.registers.resize(kFixedSlots);
    kernel_.registers[kTrueSlot] = 1;
    kernel_.registers[kWarpSizeSlot] = kWarpSize;
    for (const auto& [name, slot] : kBuiltInNames) module_names_.symbols[name] = {slot};
  }

  Kernel decode(const Routine& entry) && {
    kernel_.name = entry.name;
    kernel_.max_block = entry.max_block;
    kernel_.required_block = entry.required_block;
    Names names = {&module_names_};
    for (const Variable& parameter : entry.parameters) {
      const size_t offset = place(kernel_.parameter_bytes, parameter.size, parameter.alignment);
      kernel_.parameters.push_back({offset, parameter.size});
      names.symbols[parameter.name] = {literal_slot(offset), Space::kParam};
    }
    decode_routine(entry, names);
    kernel_.code.push_back({.run = exit_thread, .mode = {}, .line = line_});

    for (const size_t at : jumps_) {
      Instruction& instruction = kernel_.code[at];
      instruction.offset = label_positions_[instruction.offset] - at;
    }
    size_t shared_bytes = kernel_.shared_bytes;
    kernel_.registers[kDynamicSharedSlot] = place(shared_bytes, 0, kDynamicSharedAlignment);
    return std::move(kernel_);
  }

 private:
  struct Call {
    const Routine* routine;
    size_t return_label;
  };

  void decode_routine(const Routine& routine, const Names& parameters) {
    calls_.push_back({&routine, new_label()});
    decode_scope(routine.body, parameters);
    label_positions_[calls_.back().return_label] = kernel_.code.size();
    calls_.pop_back();
  }

  void decode_scope(const Scope& scope, const Names& outer) {
    Names names = {&outer};
    for (const Variable& variable : scope.variables)
      names.symbols[variable.name] = declare(variable);
    for (const auto& statement : scope.statements) {
      if (const auto* label = std::get_if<Label>(&statement))
        names.labels[label->name] = new_label();
    }
    for (const auto& statement : scope.statements) {
      if (const auto* operation = std::get_if<Operation>(&statement)) {
        decode_operation(*operation, names);
      } else if (const auto* label = std::get_if<Label>(&statement)) {
        label_positions_[names.labels[label->name]] = kernel_.code.size();
      } else {
        decode_scope(*std::get<std::unique_ptr<Scope>>(statement), names);
      }
    }
  }

  Symbol declare(const Variable& variable) {
    switch (variable.space) {
      case Space::kRegister:
        return {new_slots(std::max<size_t>(variable.numbered, 1)), Space::kRegister,
                variable.numbered};
      case Space::kShared: {
        if (variable.size == 0) return {kDynamicSharedSlot, Space::kShared};
        // A function inlined twice still has one copy.
        const auto [entry, is_new] = shared_offsets_.try_emplace(&variable);
        if (is_new) entry->second = place(kernel_.shared_bytes, variable.size, variable.alignment);
        return {literal_slot(entry->second), Space::kShared};
      }
      case Space::kLocal:
      case Space::kParam: {
        const size_t offset = place(kernel_.frame_bytes, variable.size, variable.alignment);
        return {literal_slot(offset),
                variable.space == Space::kLocal ? Space::kLocal : Space::kCallParam};
      }
      default:
        if (!addresses_.contains(variable.name)) fail("variable inside a function", variable.name);
        return {literal_slot(addresses_.at(variable.name)), variable.space};
    }
  }

  void decode_operation(const Operation& operation, const Names& names) {
    line_ = operation.line;
    Opcode opcode(operation.opcode);
    Instruction instruction = {.space = opcode.space, .mode = opcode.mode, .line = line_};
    if (operation.guard) {
      instruction.guard = resolve(operation.guard->name, names).slot;
      instruction.guard_negated = operation.guard->negated;
    }
    if (opcode.name == "ret") return emit_jump(instruction, calls_.back().return_label);
    if (opcode.name == "call") return inline_call(operation, instruction, names);
    if (opcode.name == "bra" && operation.operands.size() == 1) {
      const std::optional<size_t> label = names.find_label(operation.operands[0].name);
      if (!label) fail("unknown label", operation.operands[0].name);
      return emit_jump(instruction, *label);
    }

    opcode.destinations = list_length(operation, 0);
    opcode.sources = list_length(operation, 1);
    const Form form = find_form(opcode);
    if (form.run == nullptr) fail("unknown instruction", operation.opcode);
    instruction.run = form.run;
    std::vector<Slot> slots;
    for (const Operand& operand : operation.operands) {
      flatten(operand, opcode.source_type(), names, instruction, slots);
    }
    if (slots.size() != form.operands) fail("unknown number of operands for", operation.opcode);
    std::ranges::copy(slots, instruction.operands.begin());
    kernel_.code.push_back(instruction);
  }

  void flatten(const Operand& operand, Type type, const Names& names, Instruction& instruction,
               std::vector<Slot>& slots) {
    switch (operand.kind) {
      case Operand::Kind::kLiteral:
        return slots.push_back(literal_slot(operand.literal.bits_as(type)));
      case Operand::Kind::kName: {
        const Slot slot = resolve(operand.name, names).slot;
        return slots.push_back(operand.negated ? emit_negation(slot) : slot);
      }
      case Operand::Kind::kList:
        for (const Operand& item : operand.items) flatten(item, type, names, instruction, slots);
        return;
      case Operand::Kind::kAddress: {
        const Symbol base = resolve(operand.name, names);
        if (base.space != Space::kRegister) instruction.space = base.space;
        instruction.offset = static_cast<int64_t>(operand.literal.bits);
        if (instruction.space <= Space::kConst) instruction.site = kernel_.sites++;
        return slots.push_back(base.slot);
      }
    }
  }

  // "call (results), name, (arguments)". The callee's parameters become names for the caller's.
  void inline_call(const Operation& call, Instruction skip, const Names& names) {
    const auto name = std::ranges::find(call.operands, Operand::Kind::kName, &Operand::kind);
    if (name == call.operands.end()) fail("no function in", call.opcode);
    const auto callee = std::ranges::find(program_.routines, name->name, &Routine::name);
    if (callee == program_.routines.end()) fail("unknown function", name->name);
    if (std::ranges::count(calls_, &*callee, &Call::routine) != 0)
      fail("recursive call of", name->name);

    Names parameters = {&module_names_};
    const auto bind = [&](const std::vector<Variable>& formal, const Operand* list) {
      if (formal.size() != (list == nullptr ? 0 : list->items.size()))
        fail("wrong arguments for", name->name);
      for (size_t i = 0; i < formal.size(); ++i) {
        parameters.symbols[formal[i].name] = resolve(list->items[i].name, names);
      }
    };
    bind(callee->results, name == call.operands.begin() ? nullptr : &name[-1]);
    bind(callee->parameters, name + 1 == call.operands.end() ? nullptr : &name[1]);

    const size_t after_call = new_label();
    skip.guard_negated = !skip.guard_negated;
    if (call.guard) emit_jump(skip, after_call);
    decode_routine(*callee, parameters);
    label_positions_[after_call] = kernel_.code.size();
  }

  // A module's variables are declared on first use, so a kernel pays only for its own shared ones.
  Symbol resolve(std::string_view name, const Names& names) {
    if (const std::optional<Symbol> symbol = names.find_symbol(name)) return *symbol;
    const auto variable = std::ranges::find(program_.variables, name, &Variable::name);
    if (variable == program_.variables.end()) fail("unknown name", name);
    return module_names_.symbols[name] = declare(*variable);
  }

  // The offset holds the label until every position is known.
  void emit_jump(Instruction instruction, size_t label) {
    instruction.run = jump;
    instruction.offset = static_cast<int64_t>(label);
    jumps_.push_back(kernel_.code.size());
    kernel_.code.push_back(instruction);
  }

  Slot emit_negation(Slot predicate) {
    const Slot negation = new_slots(1);
    const Handler run = find_form(Opcode("not.pred")).run;
    kernel_.code.push_back(
        {.run = run, .mode = {}, .operands = {negation, predicate}, .line = line_});
    return negation;
  }

  size_t new_label() {
    label_positions_.push_back(0);
    return label_positions_.size() - 1;
  }

  Slot new_slots(size_t count) {
    kernel_.registers.resize(kernel_.registers.size() + count);
    return kernel_.registers.size() - count;
  }

  Slot literal_slot(uint64_t bits) {
    const auto [entry, is_new] = literal_slots_.try_emplace(bits, kernel_.registers.size());
    if (is_new) kernel_.registers.push_back(bits);
    return entry->second;
  }

  [[noreturn]] void fail(std::string_view problem, std::string_view name) const {
    refuse(CUDA_ERROR_INVALID_PTX, "kernel {}, PTX line {}: {} '{}'", kernel_.name, line_, problem,
           name);
  }

  const Program& program_;
  const VariableAddresses& addresses_;
  Kernel kernel_;
  Names module_names_;
  std::vector<Call> calls_;  // the kernel, then each function being inlined
  std::vector<size_t> label_positions_;
  std::vector<size_t> jumps_;
  std::unordered_map<uint64_t, Slot> literal_slots_;
  std::unordered_map<const Variable*, size_t> shared_offsets_;
  int line_ = 1;
};

}  // namespace

Kernel decode_kernel(const Program& program, const Routine& entry,
                     const VariableAddresses& addresses) {
  return Decoder(program, addresses).decode(entry);
}

}  // namespace fusejit::sim
