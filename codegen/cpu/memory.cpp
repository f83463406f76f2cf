// Loads and stores. A whole contiguous run is one vector access; a partial one is masked where the
// processor can; all else goes lane by lane. Only streaming stores assume any alignment.

#include "codegen/cpu/vectors.h"
#include "runtime/plan/plan.h"

namespace jit::codegen::cpu {
namespace {

constexpr llvm::Align kUnaligned;

bool is_constant(llvm::Value* value, std::int64_t number) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  return constant != nullptr && constant->getSExtValue() == number;
}

llvm::Constant* lane_numbers(llvm::Type* type, int lanes) {
  llvm::SmallVector<llvm::Constant*, 64> numbers;
  for (int lane = 0; lane < lanes; ++lane) numbers.push_back(llvm::ConstantInt::get(type, lane));
  return llvm::ConstantVector::get(numbers);
}

}  // namespace

llvm::Value* Vectors::spill(llvm::Value* vector) {
  llvm::BasicBlock& entry = ir_.GetInsertBlock()->getParent()->getEntryBlock();
  llvm::AllocaInst* slot = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(vector->getType());
  slot->setAlignment(llvm::Align(16));  // more would have the function realign its stack
  ir_.CreateAlignedStore(vector, slot, kUnaligned);
  return slot;
}

void Vectors::for_each_lane(llvm::Value* count, llvm::function_ref<void(llvm::Value*)> body) {
  llvm::BasicBlock* before = ir_.GetInsertBlock();
  llvm::BasicBlock* loop = new_block("lane");
  ir_.CreateBr(loop);
  ir_.SetInsertPoint(loop);
  llvm::PHINode* lane = ir_.CreatePHI(ir_.getInt64Ty(), 2, "lane");
  body(lane);
  llvm::Value* next = ir_.CreateAdd(lane, ir_.getInt64(1));
  lane->addIncoming(ir_.getInt64(0), before);
  lane->addIncoming(next, ir_.GetInsertBlock());
  llvm::BasicBlock* after = new_block("lanes_done");
  ir_.CreateCondBr(ir_.CreateICmpULT(next, count), loop, after);
  ir_.SetInsertPoint(after);
}

llvm::Value* Vectors::by_lanes(
    llvm::Type* result, llvm::ArrayRef<llvm::Value*> operands, llvm::Value* count,
    llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> scalar) {
  if (lanes_ == 1) return scalar(operands);
  const auto slots =
      llvm::map_to_vector(operands, [&](llvm::Value* operand) { return spill(operand); });
  llvm::Value* results = spill(llvm::Constant::getNullValue(result));
  for_each_lane(count, [&](llvm::Value* lane) {
    llvm::SmallVector<llvm::Value*, 2> elements;
    for (const auto [operand, slot] : llvm::zip(operands, slots)) {
      llvm::Type* element = operand->getType()->getScalarType();
      elements.push_back(ir_.CreateLoad(element, ir_.CreateGEP(element, slot, lane)));
    }
    ir_.CreateStore(scalar(elements), ir_.CreateGEP(result->getScalarType(), results, lane));
  });
  return ir_.CreateAlignedLoad(result, results, kUnaligned);
}

bool Vectors::is_whole(const Run& run) const {
  return lanes_ == 1 || (is_constant(run.stride, 1) && is_constant(run.count, lanes_));
}

/// Null if the run cannot be one masked access.
llvm::Value* Vectors::mask_for(const Run& run) {
  if (!is_constant(run.stride, 1) || itemsize(run.dtype) < machine_.narrowest_masked)
    return nullptr;
  llvm::Type* counter = ir_.getIntNTy(bit_width(run.dtype));
  return ir_.CreateICmpSLT(lane_numbers(counter, lanes_),
                           splat(ir_.CreateTrunc(run.count, counter)));
}

llvm::Value* Vectors::load(const Run& run) {
  llvm::Type* stored = memory_type(run.dtype);
  llvm::Constant* zero = llvm::Constant::getNullValue(stored);
  llvm::Value* value = nullptr;
  if (is_whole(run)) {
    value = ir_.CreateAlignedLoad(stored, run.address, kUnaligned);
  } else if (llvm::Value* mask = mask_for(run)) {
    value = ir_.CreateMaskedLoad(stored, run.address, kUnaligned, mask, zero);
  } else {
    llvm::Type* element = stored->getScalarType();
    llvm::Value* slot = spill(zero);
    for_each_lane(run.count, [&](llvm::Value* lane) {
      llvm::Value* from = ir_.CreateGEP(element, run.address, ir_.CreateMul(lane, run.stride));
      ir_.CreateStore(ir_.CreateAlignedLoad(element, from, kUnaligned),
                      ir_.CreateGEP(element, slot, lane));
    });
    value = ir_.CreateAlignedLoad(stored, slot, kUnaligned);
  }
  // Borrowed memory may hold any byte for true.
  return run.dtype == bool_ ? ir_.CreateICmpNE(value, zero) : value;
}

void Vectors::store(const Run& run, llvm::Value* value, bool streaming) {
  if (run.dtype == bool_) value = ir_.CreateZExt(value, memory_type(bool_));
  if (is_whole(run)) {
    llvm::StoreInst* store = ir_.CreateAlignedStore(value, run.address, kUnaligned);
    if (!streaming) return;
    store->setAlignment(llvm::Align(std::min(lanes_ * itemsize(run.dtype), kBufferAlignment)));
    store->setMetadata(
        llvm::LLVMContext::MD_nontemporal,
        llvm::MDNode::get(ir_.getContext(), llvm::ConstantAsMetadata::get(ir_.getInt32(1))));
  } else if (llvm::Value* mask = mask_for(run)) {
    ir_.CreateMaskedStore(value, run.address, kUnaligned, mask);
  } else {
    llvm::Type* element = value->getType()->getScalarType();
    llvm::Value* slot = spill(value);
    for_each_lane(run.count, [&](llvm::Value* lane) {
      llvm::Value* to = ir_.CreateGEP(element, run.address, ir_.CreateMul(lane, run.stride));
      ir_.CreateAlignedStore(ir_.CreateLoad(element, ir_.CreateGEP(element, slot, lane)), to,
                             kUnaligned);
    });
  }
}

llvm::Value* Vectors::sequence(llvm::Value* first, llvm::Value* stride) {
  if (lanes_ == 1) return first;
  return ir_.CreateAdd(splat(first),
                       ir_.CreateMul(lane_numbers(ir_.getInt64Ty(), lanes_), splat(stride)));
}

}  // namespace jit::codegen::cpu
