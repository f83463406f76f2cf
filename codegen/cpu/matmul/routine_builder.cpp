#include "codegen/cpu/matmul/routine_builder.h"

#include <llvm/IR/Module.h>

#include "codegen/cpu/matmul/emit_routine.h"
#include "codegen/cpu/vectors.h"
#include "codegen/lowering.h"
#include "runtime/plan/routines.h"

namespace jit::codegen::cpu {

int RoutineBuilder::lanes_of(llvm::Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector == nullptr ? 1 : static_cast<int>(vector->getNumElements());
}

RoutineBuilder::RoutineBuilder(const Plan::Routine& routine, const Machine& machine,
                               const Registers& registers, llvm::Module& module)
    : routine_(routine),
      machine_(machine),
      registers_(registers),
      module_(module),
      ir_(module.getContext()),
      sum_(sum_dtype(routine.dtype)),
      element_bytes_(itemsize(routine.dtype)),
      sum_bytes_(itemsize(sum_)),
      lanes_(registers.lanes(sum_)),
      panel_(registers.panel(sum_)) {}

Values RoutineBuilder::start(llvm::ArrayRef<llvm::StringRef> names) {
  const auto types = llvm::map_to_vector(names, [&](llvm::StringRef name) -> llvm::Type* {
    if (name.starts_with('*')) return ir_.getPtrTy();
    return ir_.getInt64Ty();
  });
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(ir_.getVoidTy(), types, false),
                             llvm::Function::ExternalLinkage, name_of(routine_), module_);
  function->setDoesNotThrow();
  function->addFnAttr("prefer-vector-width", std::to_string(8 * machine_.vector_bytes));
  ir_.SetInsertPoint(llvm::BasicBlock::Create(ir_.getContext(), "entry", function));
  Values values;
  for (const auto [argument, name] : llvm::zip(function->args(), names)) {
    argument.setName(name.ltrim('*'));
    values.push_back(&argument);
  }
  return values;
}

llvm::Value* RoutineBuilder::min(llvm::Value* a, llvm::Value* b) {
  return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
}

llvm::Value* RoutineBuilder::at(llvm::Value* base, llvm::Value* index, llvm::Value* stride) {
  return index == number(0) ? base : ir_.CreatePtrAdd(base, ir_.CreateMul(index, stride));
}

llvm::Value* RoutineBuilder::at(llvm::Value* base, std::int64_t bytes) {
  return bytes == 0 ? base : ir_.CreatePtrAdd(base, number(bytes));
}

Values RoutineBuilder::lines_from(llvm::Value* base, llvm::Value* stride, llvm::Value* first,
                                  int count, llvm::Value* end) {
  llvm::Value* last = ir_.CreateSub(end, number(1));
  Values lines;
  for (int i = 0; i < count; ++i) {
    llvm::Value* line = i == 0 ? first : ir_.CreateAdd(first, number(i));
    lines.push_back(at(base, line == number(0) ? line : min(line, last), stride));
  }
  return lines;
}

llvm::Type* RoutineBuilder::type(DType dtype, int lanes) {
  return Vectors(ir_, machine_, lanes).type(dtype);
}

llvm::Value* RoutineBuilder::load(DType dtype, int lanes, llvm::Value* address,
                                  llvm::Value* count) {
  return Vectors(ir_, machine_, lanes)
      .load({dtype, address, number(1), count != nullptr ? count : number(lanes)});
}

void RoutineBuilder::store(DType dtype, llvm::Value* value, llvm::Value* address,
                           llvm::Value* count) {
  const int lanes = lanes_of(value);
  Vectors(ir_, machine_, lanes)
      .store({dtype, address, number(1), count != nullptr ? count : number(lanes)}, value, false);
}

void RoutineBuilder::prefetch(llvm::Value* address, bool is_distant) {
  // For reading, into the second level or the first, as data. It cannot fault, so it may point past
  // an operand.
  ir_.CreateIntrinsic(
      llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
      {address, ir_.getInt32(0), ir_.getInt32(is_distant ? 2 : 3), ir_.getInt32(1)});
}

void RoutineBuilder::claim(llvm::Value* address) {
  ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
                      {address, ir_.getInt32(1), ir_.getInt32(3), ir_.getInt32(1)});
}

llvm::Value* RoutineBuilder::cast(llvm::Value* value, DType from, DType to) {
  Builder builder;
  const Value result = lower_cast(builder.add({Prim::load, from}), to, {});
  const std::vector<Instruction>& body = builder.instructions();
  Vectors vectors(ir_, machine_, lanes_of(value));
  Values values{value};
  for (const Instruction& instruction : llvm::drop_begin(body)) {
    Values operands;
    DType source = instruction.dtype;
    for (const int operand : instruction.operands) {
      if (operand < 0) break;
      operands.push_back(values[operand]);
      source = body[operand].dtype;
    }
    values.push_back(vectors.spell(instruction, source, operands, number(lanes_of(value))));
  }
  return values[result.id];
}

llvm::Value* RoutineBuilder::multiply_add(llvm::Value* a, llvm::Value* b, llvm::Value* sum) {
  if (!registers_.has_fma) return ir_.CreateFAdd(ir_.CreateFMul(a, b), sum);
  return ir_.CreateIntrinsic(llvm::Intrinsic::fma, {sum->getType()}, {a, b, sum});
}

void RoutineBuilder::accumulate(const Values& sums, const Values& addresses, llvm::Value* adds) {
  const Values totals = when(ir_, "add", adds, Odds::likely, sums, [&] {
    Values added;
    for (const auto [sum, address] : llvm::zip(sums, addresses))
      added.push_back(ir_.CreateFAdd(sum, load(sum_, lanes_of(sum), address)));
    return added;
  });
  for (const auto [total, address] : llvm::zip(totals, addresses)) store(sum_, total, address);
}

Values RoutineBuilder::whole_then_rest(
    llvm::Value* end, int step, const Values& initial,
    llvm::function_ref<Values(llvm::Value*, llvm::Value*, const Values&)> body) {
  llvm::Value* whole = ir_.CreateAnd(end, number(-step));
  const Values so_far = loop(ir_, "whole", {number(0), whole, step}, initial,
                             [&](llvm::Value* position, const Values& carried) {
                               return body(position, nullptr, carried);
                             });
  return when(ir_, "rest", ir_.CreateICmpNE(whole, end), Odds::likely, so_far,
              [&] { return body(whole, ir_.CreateSub(end, whole), so_far); });
}

void emit_routine(const Plan::Routine& routine, const Machine& machine, const Registers& registers,
                  llvm::Module& module) {
  RoutineBuilder builder(routine, machine, registers, module);
  switch (routine.kind) {
    case Plan::Routine::Kind::tile: builder.emit_tile(); break;
    case Plan::Routine::Kind::dot: builder.emit_dot(); break;
    case Plan::Routine::Kind::axpy: builder.emit_axpy(); break;
    case Plan::Routine::Kind::copy: builder.emit_copy(); break;
    case Plan::Routine::Kind::gather: builder.emit_gather(); break;
    case Plan::Routine::Kind::store: builder.emit_store(); break;
  }
  builder.finish();
}

}  // namespace jit::codegen::cpu
