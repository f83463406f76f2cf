#pragma once

#include "codegen/cpu/control_flow.h"
#include "codegen/cpu/machine.h"
#include "codegen/kernel.h"

namespace jit::codegen::cpu {

/// A place in the loop nest, as the offset that each access has there.
using Offsets = Values;

/// The kernel's loops from `first` up to, but without, `end`.
struct Loops {
  std::size_t first;
  std::size_t end;
};

/// A kernel's function while it is being written: its arguments, and where its accesses lead.
class Frame {
 public:
  Frame(const std::string& name, const Kernel& kernel, const Machine& machine,
        llvm::Module& module);

  llvm::Value* begin() const { return begin_; }
  llvm::Value* end() const { return end_; }
  /// Divides the range by `unit`, of which the granule must be a multiple.
  void count_in_units_of(std::int64_t unit);
  /// Whether the caller allows streaming stores.
  llvm::Value* is_streaming() { return ir.CreateIsNotNull(function_->getArg(3)); }
  /// A buffer's address, or the bits of a number.
  llvm::Value* argument(int buffer) const { return arguments_[buffer]; }

  llvm::Value* number(std::int64_t value) { return ir.getInt64(value); }
  llvm::Value* size(const Quantity& quantity);
  llvm::Value* extent(std::size_t loop) { return size(kernel.extents[loop]); }
  llvm::Value* count(Loops loops);

  // These leave out what constants make needless.
  llvm::Value* add(llvm::Value* a, llvm::Value* b);
  llvm::Value* multiply(llvm::Value* a, llvm::Value* b);
  llvm::Value* min(llvm::Value* a, llvm::Value* b);
  /// `a / b`, rounded up.
  llvm::Value* blocks_in(llvm::Value* a, std::int64_t b);

  /// Where all indices are 0.
  Offsets origin();
  Offsets advance(const Offsets& from, std::size_t loop, llvm::Value* index);
  /// Advances along several loops, whose indices `position` counts in row-major order.
  Offsets advance(Offsets from, Loops loops, llvm::Value* position);
  llvm::Value* address(int access, llvm::Value* offset);

  /// Room on the stack, aligned to a cache line.
  llvm::Value* scratch(std::int64_t bytes);
  /// Asks for the cache lines of `bytes` bytes, and never faults.
  void prefetch(llvm::Value* address, std::int64_t bytes);

  const Kernel& kernel;
  const Machine& machine;
  llvm::IRBuilder<> ir;

 private:
  llvm::Function* function_;
  llvm::Value* begin_ = function_->getArg(1);
  llvm::Value* end_ = function_->getArg(2);
  Values arguments_;
};

inline constexpr std::int64_t kCacheLine = 64;

/// The most that a kernel takes with `scratch`: little beside a thread's stack, and beside its
/// cache.
inline constexpr std::int64_t kScratchBytes = std::int64_t{64} << 10;

}  // namespace jit::codegen::cpu
