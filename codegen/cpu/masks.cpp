// Telling lanes apart. A mask is a vector of bools, or an integer with a bit for each lane, which
// scalar code can make and test.

#include <llvm/Analysis/VectorUtils.h>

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

/// Without mask registers, LLVM packs the bools of several registers into bytes to combine them,
/// and then unpacks them. Those that comparisons have made are better left as wide as they are.
llvm::Value* Vectors::combine_masks(Prim prim, llvm::Value* a, llvm::Value* b) {
  const auto is_wide = [](llvm::Value* mask) {
    const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(mask);
    return comparison != nullptr &&
           comparison->getOperand(0)->getType()->getScalarSizeInBits() == 32;
  };
  const auto is_cheap = [](llvm::Value* mask) {
    return llvm::isa<llvm::Constant>(mask) || llvm::getSplatValue(mask) != nullptr;
  };
  if (machine_.narrowest_masked == 1 || lanes_ * 4 <= machine_.vector_bytes ||
      !(is_wide(a) ? is_wide(b) || is_cheap(b) : is_wide(b) && is_cheap(a))) {
    return apply(prim, bool_, a, b);
  }
  const auto in_sign_bits = [&](llvm::Value* mask) {
    if (llvm::Value* all = llvm::getSplatValue(mask))
      return splat(ir_.CreateSExt(all, ir_.getInt32Ty()));
    auto* comparison = llvm::dyn_cast<llvm::CmpInst>(mask);
    const bool tests_sign = comparison != nullptr &&
                            comparison->getPredicate() == llvm::CmpInst::ICMP_SLT &&
                            comparison->getOperand(1) == llvm::Constant::getNullValue(type(int32));
    return tests_sign ? comparison->getOperand(0) : ir_.CreateSExt(mask, type(int32));
  };
  llvm::Value* first = in_sign_bits(a);
  return ir_.CreateIsNeg(apply(prim, int32, first, in_sign_bits(b)));
}

/// The lanes that touch memory.
llvm::Value* Vectors::mask_of(const Run& run) {
  if (run.condition == nullptr) return first_lanes(run.count, run.dtype);
  if (!llvm::isa<llvm::BitCastInst>(run.condition))
    return combine_masks(Prim::bit_and, run.condition, first_lanes(run.count, run.dtype));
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

llvm::Value* Vectors::lanes_below(llvm::Value* first, std::int64_t stride, llvm::Value* bound) {
  llvm::Type* narrow = ir_.getInt32Ty();
  llvm::Value* steps = ir_.CreateMul(lane_numbers(narrow, lanes_), splat(ir_.getInt32(stride)));
  const auto below = [&](llvm::Value* room) {
    room = ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, room, ir_.getInt64(0));
    room = ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, room, ir_.getInt64(stride * lanes_));
    return ir_.CreateSub(steps, splat(ir_.CreateTrunc(room, narrow)));  // in the sign bit
  };
  // Without a sign, the order is the other way round if just one side is negative.
  llvm::Value* is_negative = below(ir_.CreateNeg(first));
  llvm::Value* is_less = below(ir_.CreateBinaryIntrinsic(llvm::Intrinsic::ssub_sat, bound, first));
  llvm::Value* flip = splat(ir_.CreateSExt(ir_.CreateIsNeg(bound), narrow));
  return ir_.CreateIsNeg(ir_.CreateXor(ir_.CreateXor(is_less, is_negative), flip));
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
