#include "codegen/cpu/control_flow.h"

#include <llvm/IR/MDBuilder.h>

namespace jit::codegen::cpu {
namespace {

llvm::BasicBlock* new_block(llvm::IRBuilder<>& ir, const char* name) {
  return llvm::BasicBlock::Create(ir.getContext(), name, ir.GetInsertBlock()->getParent());
}

/// Adds to the `phis` of `block`, creating them the first time, what arrives from the current one.
void arrive(llvm::IRBuilder<>& ir, llvm::BasicBlock* block, Values& phis, const Values& values) {
  for (const auto [i, value] : llvm::enumerate(values)) {
    if (i == phis.size()) phis.push_back(llvm::PHINode::Create(value->getType(), 2, "", block));
    llvm::cast<llvm::PHINode>(phis[i])->addIncoming(value, ir.GetInsertBlock());
  }
}

llvm::MDNode* weights(llvm::IRBuilder<>& ir, Odds odds) {
  llvm::MDBuilder metadata(ir.getContext());
  return odds == Odds::likely ? metadata.createBranchWeights(15, 1)
                              : metadata.createUnlikelyBranchWeights();
}

}  // namespace

Values walk(llvm::IRBuilder<>& ir, const char* name, const Range& range, const Values& initial,
            llvm::function_ref<Values(llvm::Value*&, const Values&)> body) {
  llvm::Value* runs = range.may_be_empty ? ir.CreateICmpSLT(range.first, range.end) : ir.getTrue();
  return when(ir, "not_empty", runs, Odds::likely, initial, [&] {
    llvm::BasicBlock* header = new_block(ir, name);
    Values position;
    Values carried;
    arrive(ir, header, position, {range.first});
    arrive(ir, header, carried, initial);
    position[0]->setName(llvm::Twine(name) + "_start");
    ir.CreateBr(header);

    ir.SetInsertPoint(header);
    llvm::Value* next = position[0];
    Values results = body(next, carried);
    arrive(ir, header, position, {next});
    arrive(ir, header, carried, results);
    llvm::BasicBlock* after = new_block(ir, "done");
    ir.CreateCondBr(ir.CreateICmpSLT(next, range.end), header, after);
    ir.SetInsertPoint(after);
    return results;
  });
}

Values loop(llvm::IRBuilder<>& ir, const char* name, const Range& range, const Values& initial,
            llvm::function_ref<Values(llvm::Value*, const Values&)> body) {
  const auto* first = llvm::dyn_cast<llvm::ConstantInt>(range.first);
  const auto* end = llvm::dyn_cast<llvm::ConstantInt>(range.end);
  if (first != nullptr && end != nullptr) {
    const std::int64_t length = end->getSExtValue() - first->getSExtValue();
    if (length <= range.step) return length > 0 ? body(range.first, initial) : initial;
  }
  return walk(ir, name, range, initial, [&](llvm::Value*& position, const Values& carried) {
    Values results = body(position, carried);
    position = ir.CreateAdd(position, ir.getInt64(range.step));
    return results;
  });
}

void loop(llvm::IRBuilder<>& ir, const char* name, const Range& range,
          llvm::function_ref<void(llvm::Value*)> body) {
  loop(ir, name, range, {}, [&](llvm::Value* position, const Values& none) {
    body(position);
    return none;
  });
}

Values branch(llvm::IRBuilder<>& ir, const char* name, llvm::Value* condition,
              llvm::function_ref<Values(bool)> side) {
  if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) return side(known->isOne());
  const std::array starts{new_block(ir, name), new_block(ir, "otherwise")};
  llvm::BasicBlock* merge = new_block(ir, "merge");
  ir.CreateCondBr(condition, starts[0], starts[1], weights(ir, Odds::likely));
  Values merged;
  for (llvm::BasicBlock* start : starts) {
    ir.SetInsertPoint(start);
    arrive(ir, merge, merged, side(start == starts[0]));
    ir.CreateBr(merge);
  }
  ir.SetInsertPoint(merge);
  return merged;
}

Values when(llvm::IRBuilder<>& ir, const char* name, llvm::Value* condition, Odds odds,
            const Values& otherwise, llvm::function_ref<Values()> body) {
  if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition))
    return known->isOne() ? body() : otherwise;
  llvm::BasicBlock* start = new_block(ir, name);
  llvm::BasicBlock* merge = new_block(ir, "merge");
  Values merged;
  arrive(ir, merge, merged, otherwise);
  ir.CreateCondBr(condition, start, merge, weights(ir, odds));
  ir.SetInsertPoint(start);
  arrive(ir, merge, merged, body());
  ir.CreateBr(merge);
  ir.SetInsertPoint(merge);
  return merged;
}

void when(llvm::IRBuilder<>& ir, const char* name, llvm::Value* condition, Odds odds,
          llvm::function_ref<void()> body) {
  when(ir, name, condition, odds, {}, [&] {
    body();
    return Values();
  });
}

llvm::Value* stack_slot(llvm::IRBuilder<>& ir, llvm::Type* type, std::size_t alignment) {
  llvm::BasicBlock& entry = ir.GetInsertBlock()->getParent()->getEntryBlock();
  llvm::AllocaInst* slot = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  slot->setAlignment(llvm::Align(alignment));
  return slot;
}

}  // namespace jit::codegen::cpu
