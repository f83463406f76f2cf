#include "codegen/cpu/control_flow.h"
#include "codegen/cpu/vectors.h"

namespace jit::codegen::cpu {

llvm::Value* Vectors::spill(llvm::Value* vector) {
  llvm::Value* slot = stack_slot(ir_, vector->getType());
  ir_.CreateAlignedStore(vector, slot, llvm::Align());
  return slot;
}

void Vectors::for_each_lane(llvm::Value* count, llvm::function_ref<void(llvm::Value*)> body) {
  loop(ir_, "lane", {.first = ir_.getInt64(0), .end = count, .may_be_empty = false}, body);
}

void Vectors::for_each_element(const Run& run,
                               llvm::function_ref<void(llvm::Value*, llvm::Value*)> body) {
  llvm::Value* offsets = run.offsets == nullptr ? nullptr : spill(run.offsets);
  llvm::Value* conditions =
      run.condition == nullptr ? nullptr : spill(ir_.CreateSExt(run.condition, type(int32)));
  for_each_lane(run.count, [&](llvm::Value* lane) {
    const auto element_of = [&](llvm::Value* slot, llvm::Type* element) {
      return ir_.CreateLoad(element, ir_.CreateGEP(element, slot, lane));
    };
    llvm::Value* is_wanted = conditions == nullptr
                                 ? ir_.getTrue()
                                 : ir_.CreateIsNotNull(element_of(conditions, ir_.getInt32Ty()));
    when(ir_, "wanted", is_wanted, Odds::likely, [&] {
      llvm::Value* offset = ir_.CreateMul(lane, run.stride);
      if (offsets != nullptr) offset = ir_.CreateAdd(offset, element_of(offsets, ir_.getInt64Ty()));
      body(lane, ir_.CreateGEP(memory_type(run.dtype)->getScalarType(), run.address, offset));
    });
  });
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
  return ir_.CreateAlignedLoad(result, results, llvm::Align());
}

}  // namespace jit::codegen::cpu
