#pragma once

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>

#include "codegen/cpu/machine.h"
#include "codegen/instruction.h"

namespace jit::codegen::cpu {

/// Up to this stride, lanes are loaded as whole vectors and then shuffled.
inline constexpr std::int64_t kLongestShuffledStride = 4;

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
    /// If set, how many elements further each lane is.
    llvm::Value* offsets = nullptr;
    /// If set, the lanes where it is false touch no memory either, and load as zero.
    llvm::Value* condition = nullptr;
  };

  int lanes() const { return lanes_; }

  // memory.cpp
  llvm::Value* load(const Run& run);
  void store(const Run& run, llvm::Value* value, bool streaming);
  /// A whole vector, `index` elements into an array.
  Run run_at(DType dtype, llvm::Value* array, llvm::Value* index);

  // masks.cpp
  /// True in the first `count` lanes, and suited to selecting among values of `dtype`.
  llvm::Value* first_lanes(llvm::Value* count, DType dtype);
  /// An integer with a bit for each lane: whether `first + lane < bound`, in i64 or u64.
  llvm::Value* bits_below(llvm::Value* first, llvm::Value* bound, DType dtype);
  /// For each lane, whether `first + lane * stride < bound` in u64. The stride is positive.
  llvm::Value* lanes_below(llvm::Value* first, std::int64_t stride, llvm::Value* bound);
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
  /// A primitive that is one operation on both operands. They may have any number of lanes.
  llvm::Value* apply(Prim prim, DType dtype, llvm::Value* a, llvm::Value* b);
  llvm::Value* convert(llvm::Value* x, DType from, DType to, llvm::Value* count);

  // random_bits.cpp
  /// The elements from `first` on of the key's stream. Both are scalars.
  llvm::Value* random_run(DType dtype, llvm::Value* key, llvm::Value* first);
  /// Each lane has a key and an index of its own.
  llvm::Value* random_bits(DType dtype, llvm::ArrayRef<llvm::Value*> operands, llvm::Value* count);

 private:
  // lane_by_lane.cpp: what the processor cannot do to a vector goes through the stack, in a loop.
  // Left to LLVM it would be unrolled, and compile many times slower.
  llvm::Value* spill(llvm::Value* vector);
  void for_each_lane(llvm::Value* count, llvm::function_ref<void(llvm::Value* lane)> body);
  void for_each_element(const Run& run,
                        llvm::function_ref<void(llvm::Value* lane, llvm::Value* address)> body);
  llvm::Value* by_lanes(llvm::Type* result, llvm::ArrayRef<llvm::Value*> operands,
                        llvm::Value* count,
                        llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> scalar);

  llvm::Type* memory_type(DType dtype) const { return type(dtype == bool_ ? uint8 : dtype); }
  llvm::Value* mask_of(const Run& run);
  llvm::Value* bits_of(const Run& run);
  llvm::Value* low_bits(llvm::Value* count);
  bool can_mask(const Run& run) const;
  llvm::Value* load_unconditionally(const Run& run);
  llvm::Value* load_by_shuffle(const Run& run, std::int64_t stride);
  bool can_mask_and_shuffle(const Run& run) const;
  llvm::Value* load_by_masked_shuffle(const Run& run);
  llvm::Value* load_some(const Run& run);
  void store_some(const Run& run, llvm::Value* value);

  llvm::Value* combine_masks(Prim prim, llvm::Value* a, llvm::Value* b);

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
