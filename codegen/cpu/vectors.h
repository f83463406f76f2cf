#pragma once

#include <llvm/IR/IRBuilder.h>

#include "codegen/cpu/machine.h"
#include "codegen/instruction.h"

namespace jit::codegen::cpu {

/// Emits LLVM IR for values of `lanes` elements. With one lane they are scalars, so the same code
/// serves for what is hoisted out of a loop. Half types are carried as i16, and bools as i1.
class Vectors {
 public:
  Vectors(llvm::IRBuilder<>& ir, const Machine& machine, int lanes)
      : ir_(ir), machine_(machine), lanes_(lanes) {}

  /// Elements at `address`, `address + stride`, ... Only the first `count` lanes touch memory.
  struct Run {
    DType dtype;
    llvm::Value* address;
    llvm::Value* stride;
    llvm::Value* count;
  };

  // memory.cpp
  llvm::Value* load(const Run& run);
  void store(const Run& run, llvm::Value* value, bool streaming);
  /// `first`, `first + stride`, ...
  llvm::Value* sequence(llvm::Value* first, llvm::Value* stride);

  // spell.cpp
  llvm::Type* type(DType dtype) const;
  llvm::Value* splat(llvm::Value* scalar) {
    return lanes_ == 1 ? scalar : ir_.CreateVectorSplat(lanes_, scalar);
  }
  /// From the low bits of an i64, which may be a constant.
  llvm::Value* from_bits(DType dtype, llvm::Value* bits);
  /// `source` is the dtype of the last operand. Lanes from `count` on may be left undone.
  llvm::Value* spell(const Instruction& instruction, DType source,
                     llvm::ArrayRef<llvm::Value*> operands, llvm::Value* count);

  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(ir_.getContext(), name, ir_.GetInsertBlock()->getParent());
  }

 private:
  // What the processor cannot do to a vector goes lane by lane through the stack, in a loop. Left
  // to LLVM it would be unrolled, and compile many times slower.
  llvm::Value* spill(llvm::Value* vector);
  void for_each_lane(llvm::Value* count, llvm::function_ref<void(llvm::Value* lane)> body);
  llvm::Value* by_lanes(llvm::Type* result, llvm::ArrayRef<llvm::Value*> operands,
                        llvm::Value* count,
                        llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> scalar);

  llvm::Type* memory_type(DType dtype) const { return type(dtype == bool_ ? uint8 : dtype); }
  bool is_whole(const Run& run) const;
  llvm::Value* mask_for(const Run& run);

  llvm::Value* convert(llvm::Value* x, DType from, DType to, llvm::Value* count);
  llvm::Value* divide_integers(llvm::Value* a, llvm::Value* b, DType dtype, llvm::Value* count);
  llvm::Value* call(const std::string& name, llvm::Type* result,
                    llvm::ArrayRef<llvm::Value*> operands, llvm::Value* count);
  llvm::Value* call_where(const std::string& name, llvm::ArrayRef<llvm::Value*> operands,
                          llvm::Value* count);

  llvm::IRBuilder<>& ir_;
  const Machine& machine_;
  int lanes_;
};

}  // namespace jit::codegen::cpu
