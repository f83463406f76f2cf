#include "codegen/cpu/accumulator.h"

#include <llvm/Analysis/VectorUtils.h>

#include "codegen/cpu/body.h"
#include "codegen/cpu/dataflow.h"

namespace jit::codegen::cpu {

Accumulator::Accumulator(Frame& frame, const Instruction& reduce, int lanes, bool has_many_blocks)
    : ir_(frame.ir),
      width_(frame.ir, frame.machine, lanes),
      identity_(identity_of(reduce)),
      prim_(static_cast<Prim>(reduce.immediate)),
      dtype_(reduce.dtype),
      total_dtype_(has_many_blocks && is_float_sum(reduce) ? running_dtype(dtype_) : dtype_) {}

llvm::Value* Accumulator::constant(DType dtype) {
  return width_.from_bits(dtype, ir_.getInt64(identity_.cast(dtype).bits()));
}

llvm::Value* Accumulator::combine(llvm::Value* so_far, llvm::Value* x) {
  if (is_float(dtype_) && (prim_ == Prim::maximum || prim_ == Prim::minimum))
    return extreme(so_far, x);
  return width_.apply(prim_, dtype_, so_far, x);
}

/// One instruction picks the larger, or `so_far` if they are unordered, and so keeps a NaN. The
/// rest is bit operations: a maximum is negative only if both are, which settles the zeros, and a
/// NaN in `x` sets all bits.
llvm::Value* Accumulator::extreme(llvm::Value* so_far, llvm::Value* x) {
  const bool is_maximum = prim_ == Prim::maximum;
  llvm::Type* bits = x->getType()->getWithNewType(ir_.getIntNTy(bit_width(dtype_)));
  const llvm::APInt sign = llvm::APInt::getSignMask(bit_width(dtype_));
  llvm::Value* x_bits = ir_.CreateBitCast(x, bits);
  llvm::Value* picked = x_bits;
  if (so_far != identity()) {
    llvm::Value* wins = is_maximum ? ir_.CreateFCmpOGT(x, so_far) : ir_.CreateFCmpOLT(x, so_far);
    picked = ir_.CreateBitCast(ir_.CreateSelect(wins, x, so_far), bits);
    picked = is_maximum ? ir_.CreateAnd(picked, ir_.CreateOr(x_bits, ~sign))
                        : ir_.CreateOr(picked, ir_.CreateAnd(x_bits, sign));
  }
  llvm::Value* nan = ir_.CreateSExt(ir_.CreateFCmpUNO(x, x), bits);
  return ir_.CreateBitCast(ir_.CreateOr(picked, nan), x->getType());
}

llvm::Value* Accumulator::across_lanes(llvm::Value* x) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(x->getType());
  if (type == nullptr) return x;
  if (dtype_ == bool_ && prim_ != Prim::add)
    return identity_.bits() == 0 ? ir_.CreateOrReduce(x) : ir_.CreateAndReduce(x);
  for (unsigned half = type->getNumElements() / 2; half > 0; half /= 2) {
    // A vector shorter than a register would be taken apart lane by lane.
    const unsigned kept = std::max<unsigned>(half, 16 / itemsize(dtype_));
    const auto part = [&](unsigned first) {
      return ir_.CreateShuffleVector(x, llvm::createSequentialMask(first, half, kept - half));
    };
    llvm::Value* low = part(0);
    x = combine(low, part(half));
  }
  return ir_.CreateExtractElement(x, std::uint64_t{0});
}

llvm::Value* Accumulator::merge(llvm::Value* total, llvm::Value* block) {
  if (total_dtype_ != dtype_) block = ir_.CreateFPExt(block, total->getType());
  return total == empty_total() ? block : combine(total, block);
}

llvm::Value* Accumulator::result(llvm::Value* total) {
  return total_dtype_ == dtype_ ? total : ir_.CreateFPTrunc(total, width_.type(dtype_));
}

}  // namespace jit::codegen::cpu
