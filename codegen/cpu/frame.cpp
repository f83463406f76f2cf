#include "codegen/cpu/frame.h"

#include <llvm/IR/Module.h>

namespace jit::codegen::cpu {
namespace {

/// Of type CpuKernel.
llvm::Function* declare(const std::string& name, const Machine& machine, llvm::Module& module) {
  llvm::IRBuilder<> types(module.getContext());
  llvm::Type* word = types.getInt64Ty();
  auto* signature =
      llvm::FunctionType::get(types.getVoidTy(), {types.getPtrTy(), word, word, word}, false);
  auto* function = llvm::Function::Create(signature, llvm::Function::ExternalLinkage, name, module);
  for (const auto [argument, label] :
       llvm::zip(function->args(), std::array{"arguments", "begin", "end", "streaming"})) {
    argument.setName(label);
  }
  function->setDoesNotThrow();
  function->addFnAttr("prefer-vector-width", std::to_string(8 * machine.vector_bytes));
  return function;
}

}  // namespace

Frame::Frame(const std::string& name, const Kernel& kernel, const Machine& machine,
             llvm::Module& module)
    : kernel(kernel),
      machine(machine),
      ir(module.getContext()),
      function_(declare(name, machine, module)) {
  ir.SetInsertPoint(llvm::BasicBlock::Create(ir.getContext(), "entry", function_));
  llvm::Type* word = ir.getInt64Ty();
  for (std::size_t i = 0; i < kernel.buffers.size() + kernel.size_count; ++i) {
    const bool is_address = i < kernel.buffers.size() && !kernel.buffers[i].is_number;
    arguments_.push_back(ir.CreateLoad(is_address ? ir.getPtrTy() : word,
                                       ir.CreateConstGEP1_64(word, function_->getArg(0), i)));
  }
}

void Frame::count_in_units_of(std::int64_t unit) {
  begin_ = ir.CreateUDiv(begin_, number(unit));
  end_ = ir.CreateUDiv(end_, number(unit));
}

llvm::Value* Frame::size(const Quantity& quantity) {
  if (quantity.is_argument) return arguments_[kernel.buffers.size() + quantity.value];
  return number(quantity.value);
}

llvm::Value* Frame::count(Loops loops) {
  llvm::Value* product = number(1);
  for (std::size_t loop = loops.first; loop < loops.end; ++loop)
    product = multiply(product, extent(loop));
  return product;
}

llvm::Value* Frame::add(llvm::Value* a, llvm::Value* b) {
  return a == number(0) ? b : b == number(0) ? a : ir.CreateAdd(a, b);
}

llvm::Value* Frame::multiply(llvm::Value* a, llvm::Value* b) {
  if (a == number(0) || b == number(1)) return a;
  return b == number(0) || a == number(1) ? b : ir.CreateMul(a, b);
}

llvm::Value* Frame::min(llvm::Value* a, llvm::Value* b) {
  return ir.CreateSelect(ir.CreateICmpSLT(a, b), a, b);
}

llvm::Value* Frame::blocks_in(llvm::Value* a, std::int64_t b) {
  return ir.CreateUDiv(add(a, number(b - 1)), number(b));
}

Offsets Frame::origin() {
  Offsets offsets;
  for (const Access& access : kernel.accesses) offsets.push_back(size(access.offset));
  return offsets;
}

Offsets Frame::advance(const Offsets& from, std::size_t loop, llvm::Value* index) {
  std::map<std::pair<llvm::Value*, Quantity>, llvm::Value*> known;  // many accesses move alike
  Offsets offsets;
  for (const auto [access, offset] : llvm::zip(kernel.accesses, from)) {
    llvm::Value*& moved = known[{offset, access.strides[loop]}];
    if (moved == nullptr) moved = add(offset, multiply(index, size(access.strides[loop])));
    offsets.push_back(moved);
  }
  return offsets;
}

Offsets Frame::advance(Offsets from, Loops loops, llvm::Value* position) {
  for (std::size_t loop = loops.end; loop-- > loops.first;) {
    if (loop == loops.first) return advance(from, loop, position);
    from = advance(from, loop, ir.CreateURem(position, extent(loop)));
    position = ir.CreateUDiv(position, extent(loop));
  }
  return from;
}

llvm::Value* Frame::address(int access, llvm::Value* offset) {
  const int buffer = kernel.accesses[access].buffer;
  return ir.CreateGEP(ir.getIntNTy(bit_width(kernel.buffers[buffer].dtype)), arguments_[buffer],
                      offset);
}

llvm::Value* Frame::scratch(std::int64_t bytes) {
  // Or it could step over the guard page.
  if (!machine.is_for_windows) function_->addFnAttr("probe-stack", "inline-asm");
  return stack_slot(ir, llvm::ArrayType::get(ir.getInt8Ty(), bytes), kCacheLine);
}

void Frame::prefetch(llvm::Value* address, std::int64_t bytes) {
  for (std::int64_t offset = 0; offset < bytes; offset += kCacheLine) {
    // For reading, into the second level, as data.
    ir.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir.getPtrTy()},
                       {ir.CreateConstGEP1_64(ir.getInt8Ty(), address, offset), ir.getInt32(0),
                        ir.getInt32(2), ir.getInt32(1)});
  }
}

}  // namespace jit::codegen::cpu
