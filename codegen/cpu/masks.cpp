// Telling lanes apart. A mask is a vector of bools, or an integer with a bit for each lane, which
// scalar code can make and test.

#include "codegen/cpu/vectors.h"

namespace jit::codegen::cpu {
namespace {

llvm::Constant* lane_numbers(llvm::Type* type, int lanes) {
  llvm::SmallVector<llvm::Constant*, 64> numbers;
  for (int lane = 0; lane < lanes; ++lane) numbers.push_back(llvm::ConstantInt::get(type, lane));
  return llvm::ConstantVector::get(numbers);
}

}  // namespace

llvm::Value* Vectors::first_lanes(llvm::Value* count, DType dtype) {
  if (lanes_ == 1) return ir_.getTrue();
  llvm::Type* counter = ir_.getIntNTy(bit_width(dtype));
  return ir_.CreateICmpSLT(lane_numbers(counter, lanes_), splat(ir_.CreateTrunc(count, counter)));
}

llvm::Value* Vectors::sequence(llvm::Value* first, llvm::Value* stride) {
  if (lanes_ == 1) return first;
  return ir_.CreateAdd(splat(first),
                       ir_.CreateMul(lane_numbers(ir_.getInt64Ty(), lanes_), splat(stride)));
}

/// The lanes that touch memory.
llvm::Value* Vectors::mask_of(const Run& run) {
  if (run.condition == nullptr) return first_lanes(run.count, run.dtype);
  if (machine_.narrowest_masked == 1) return ir_.CreateBitCast(bits_of(run), type(bool_));
  // Without mask registers, LLVM would spread the bits one by one.
  llvm::Type* element = ir_.getIntNTy(std::max<int>(bit_width(run.dtype), lanes_));
  llvm::SmallVector<llvm::Constant*, 64> weights;
  for (int lane = 0; lane < lanes_; ++lane)
    weights.push_back(llvm::ConstantInt::get(element, std::uint64_t{1} << lane));
  llvm::Value* weight = llvm::ConstantVector::get(weights);
  return ir_.CreateICmpEQ(ir_.CreateAnd(splat(ir_.CreateZExt(bits_of(run), element)), weight),
                          weight);
}

/// The same, as bits.
llvm::Value* Vectors::bits_of(const Run& run) {
  const auto* from_bits = llvm::dyn_cast<llvm::BitCastInst>(run.condition);
  llvm::Value* bits = from_bits != nullptr ? from_bits->getOperand(0) : run.condition;
  return ir_.CreateAnd(ir_.CreateBitCast(bits, ir_.getIntNTy(lanes_)), low_bits(run.count));
}

/// `count` is not negative, and may be more than the lanes.
llvm::Value* Vectors::low_bits(llvm::Value* count) {
  llvm::Type* bits = ir_.getIntNTy(lanes_);
  llvm::Value* some = ir_.CreateTrunc(ir_.CreateNot(ir_.CreateShl(ir_.getInt64(-1), count)), bits);
  return ir_.CreateSelect(ir_.CreateICmpSLT(count, ir_.getInt64(lanes_)), some,
                          llvm::Constant::getAllOnesValue(bits));
}

llvm::Value* Vectors::bits_below(llvm::Value* first, llvm::Value* bound, DType dtype) {
  llvm::Value* zero = ir_.getInt64(0);
  const auto below = [&](llvm::Value* limit) {
    llvm::Value* room = ir_.CreateBinaryIntrinsic(llvm::Intrinsic::ssub_sat, limit, first);
    return low_bits(ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, room, zero));
  };
  llvm::Value* bits = below(bound);
  if (dtype == int64) return bits;
  // Without a sign, the order is the other way round if just one side is negative.
  bits = ir_.CreateXor(bits, below(zero));
  return ir_.CreateXor(bits, ir_.CreateSExt(ir_.CreateIsNeg(bound), bits->getType()));
}

}  // namespace jit::codegen::cpu
