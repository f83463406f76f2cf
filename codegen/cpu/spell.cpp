// Each primitive in LLVM IR.

#include <llvm/IR/Module.h>

#include "base/errors.h"
#include "codegen/cpu/control_flow.h"
#include "codegen/cpu/vectors.h"

namespace jit::codegen::cpu {
namespace {

using llvm::CmpInst;
namespace Intrinsic = llvm::Intrinsic;
using Opcode = llvm::Instruction;

/// A primitive's forms for floats, signed integers and unsigned ones.
template <class Form>
struct Forms {
  Form for_float;
  Form for_signed = for_float;
  Form for_unsigned = for_signed;

  Form operator()(DType dtype) const {
    return is_float(dtype) ? for_float : is_signed_integer(dtype) ? for_signed : for_unsigned;
  }
};

const std::map<Prim, Forms<Opcode::BinaryOps>> kOperators{
    {Prim::add, {Opcode::FAdd, Opcode::Add}},
    {Prim::subtract, {Opcode::FSub, Opcode::Sub}},
    {Prim::multiply, {Opcode::FMul, Opcode::Mul}},
    {Prim::divide, {Opcode::FDiv, Opcode::SDiv, Opcode::UDiv}},
    {Prim::bit_and, {Opcode::And}},
    {Prim::bit_or, {Opcode::Or}},
    {Prim::bit_xor, {Opcode::Xor}},
    {Prim::shift_left, {Opcode::Shl}},
    {Prim::shift_right, {Opcode::AShr, Opcode::AShr, Opcode::LShr}},
};

const std::map<Prim, Forms<CmpInst::Predicate>> kComparisons{
    {Prim::equal, {CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ}},
    {Prim::not_equal, {CmpInst::FCMP_UNE, CmpInst::ICMP_NE}},
    {Prim::less, {CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, CmpInst::ICMP_ULT}},
    {Prim::less_equal, {CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, CmpInst::ICMP_ULE}},
};

const std::map<Prim, Forms<Intrinsic::ID>> kIntrinsics{
    {Prim::fma, {Intrinsic::fma}},
    {Prim::abs, {Intrinsic::fabs}},
    {Prim::sqrt, {Intrinsic::sqrt}},
    {Prim::floor, {Intrinsic::floor}},
    {Prim::ceil, {Intrinsic::ceil}},
    {Prim::trunc, {Intrinsic::trunc}},
    {Prim::round, {Intrinsic::nearbyint}},
    {Prim::copysign, {Intrinsic::copysign}},
    {Prim::maximum, {Intrinsic::maximum, Intrinsic::smax, Intrinsic::umax}},
    {Prim::minimum, {Intrinsic::minimum, Intrinsic::smin, Intrinsic::umin}},
};

}  // namespace

llvm::Type* Vectors::type(DType dtype) const {
  llvm::Type* scalar = dtype == float64   ? ir_.getDoubleTy()
                       : dtype == float32 ? ir_.getFloatTy()
                                          : ir_.getIntNTy(dtype == bool_ ? 1 : bit_width(dtype));
  return lanes_ == 1 ? scalar : llvm::FixedVectorType::get(scalar, lanes_);
}

llvm::Value* Vectors::from_bits(DType dtype, llvm::Value* bits) {
  llvm::Type* scalar = type(dtype)->getScalarType();
  llvm::Type* integer = ir_.getIntNTy(scalar->getScalarSizeInBits());
  return splat(ir_.CreateBitCast(ir_.CreateTrunc(bits, integer), scalar));
}

llvm::Value* Vectors::convert(llvm::Value* x, DType from, DType to, llvm::Value* count) {
  llvm::Type* half = type(float16)->getWithNewType(ir_.getHalfTy());
  if (from == float16) {
    if (machine_.has_f16_conversions) return ir_.CreateFPExt(ir_.CreateBitCast(x, half), type(to));
    return call("half_to_float", type(to), {ir_.CreateZExt(x, type(uint32))}, count);
  }
  if (to == float16) {
    if (machine_.has_f16_conversions)
      return ir_.CreateBitCast(ir_.CreateFPTrunc(x, half), type(to));
    return ir_.CreateTrunc(call("float_to_half", type(uint32), {x}, count), type(to));
  }
  const auto opcode =
      llvm::CastInst::getCastOpcode(x, is_signed_integer(from), type(to), is_signed_integer(to));
  return ir_.CreateCast(opcode, x, type(to));
}

/// There is no vector instruction for it, but a float with enough digits divides exactly.
llvm::Value* Vectors::divide_integers(llvm::Value* a, llvm::Value* b, DType dtype,
                                      llvm::Value* count) {
  const Opcode::BinaryOps divide = kOperators.at(Prim::divide)(dtype);
  if (bit_width(dtype) == 64) {
    return by_lanes(type(dtype), {a, b}, count, [&](llvm::ArrayRef<llvm::Value*> lane) {
      return ir_.CreateBinOp(divide, lane[0], lane[1]);
    });
  }
  if (llvm::isa<llvm::Constant>(b)) return ir_.CreateBinOp(divide, a, b);  // becomes a multiply
  const DType real = bit_width(dtype) == 32 ? float64 : float32;
  llvm::Value* quotient =
      ir_.CreateFDiv(convert(a, dtype, real, count), convert(b, dtype, real, count));
  return convert(quotient, real, dtype, count);
}

llvm::Value* Vectors::call(const std::string& name, llvm::Type* result,
                           llvm::ArrayRef<llvm::Value*> operands, llvm::Value* count) {
  return by_lanes(result, operands, count, [&](llvm::ArrayRef<llvm::Value*> arguments) {
    const auto types = llvm::map_to_vector(arguments, [](llvm::Value* x) { return x->getType(); });
    auto* signature = llvm::FunctionType::get(result->getScalarType(), types, false);
    llvm::Module& module = *ir_.GetInsertBlock()->getModule();
    llvm::CallInst* call = ir_.CreateCall(module.getOrInsertFunction(name, signature), arguments);
    call->addFnAttr(llvm::Attribute::NoBuiltin);  // or LLVM may fold it to other bits
    return call;
  });
}

llvm::Value* Vectors::call_where(const std::string& name, llvm::ArrayRef<llvm::Value*> operands,
                                 llvm::Value* count) {
  llvm::Value* condition = operands[0];
  llvm::Value* otherwise = operands[2];
  llvm::Value* any = lanes_ == 1 ? condition : ir_.CreateOrReduce(condition);
  return when(ir_, "rare", any, Odds::rare, {otherwise}, [&] {
    llvm::Value* called = call(name, otherwise->getType(), {operands[1]}, count);
    return Values{ir_.CreateSelect(condition, called, otherwise)};
  })[0];
}

llvm::Value* Vectors::apply(Prim prim, DType dtype, llvm::Value* a, llvm::Value* b) {
  if (const auto found = kOperators.find(prim); found != kOperators.end())
    return ir_.CreateBinOp(found->second(dtype), a, b);
  return ir_.CreateBinaryIntrinsic(kIntrinsics.at(prim)(dtype), a, b);
}

llvm::Value* Vectors::spell(const Instruction& instruction, DType source,
                            llvm::ArrayRef<llvm::Value*> operands, llvm::Value* count) {
  const auto [prim, dtype, operand_ids, immediate] = instruction;
  if (prim == Prim::divide && !is_float(dtype))
    return divide_integers(operands[0], operands[1], dtype, count);
  if (dtype == bool_ && prim >= Prim::bit_and && prim <= Prim::bit_xor)
    return combine_masks(prim, operands[0], operands[1]);
  // LLVM takes a lane that it knows to be 0 / 0 for a zero, and then drops a mask that clears it.
  if (prim == Prim::divide && lanes_ > 1)
    return ir_.CreateArithmeticFence(apply(prim, dtype, operands[0], operands[1]), type(dtype));
  if (kOperators.contains(prim)) return apply(prim, source, operands[0], operands[1]);
  if (const auto found = kComparisons.find(prim); found != kComparisons.end()) {
    return ir_.CreateCmp(found->second(source), operands[0], operands[1]);
  }
  if (const auto found = kIntrinsics.find(prim); found != kIntrinsics.end()) {
    return ir_.CreateIntrinsic(found->second(source), {type(dtype)}, operands);
  }
  switch (prim) {
    case Prim::constant: return from_bits(dtype, ir_.getInt64(immediate));
    case Prim::convert: return convert(operands[0], source, dtype, count);
    case Prim::bitcast: return ir_.CreateBitCast(operands[0], type(dtype));
    case Prim::negate: return ir_.CreateFNeg(operands[0]);
    case Prim::select: return ir_.CreateSelect(operands[0], operands[1], operands[2]);
    case Prim::call: return call(library_name(instruction), type(dtype), operands, count);
    case Prim::call_where: return call_where(library_name(instruction), operands, count);
    case Prim::random_bits: return random_bits(dtype, operands, count);
    default: bug("the CPU has no spelling of primitive {}", static_cast<int>(prim));
  }
}

}  // namespace jit::codegen::cpu
