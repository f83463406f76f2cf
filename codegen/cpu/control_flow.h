#pragma once

#include <llvm/IR/IRBuilder.h>

// Structured control flow. No middle end turns memory into registers, so values pass through loops
// and branches explicitly. What constants decide is decided here, and costs no code.

namespace jit::codegen::cpu {

using Values = llvm::SmallVector<llvm::Value*>;

/// The i64 positions from `first` up to, but without, `end`.
struct Range {
  llvm::Value* first;
  llvm::Value* end;
  std::int64_t step = 1;
  /// Knowing otherwise saves a test before the loop.
  bool may_be_empty = true;
};

/// Each pass gets what the one before returned, and the first gets `initial`. Returns what the last
/// returned, or `initial` if the range is empty.
Values loop(llvm::IRBuilder<>& ir, const char* name, const Range& range, const Values& initial,
            llvm::function_ref<Values(llvm::Value* position, const Values& carried)> body);

void loop(llvm::IRBuilder<>& ir, const char* name, const Range& range,
          llvm::function_ref<void(llvm::Value* position)> body);

/// A loop whose body takes steps of its own choosing, by advancing `position`.
Values walk(llvm::IRBuilder<>& ir, const char* name, const Range& range, const Values& initial,
            llvm::function_ref<Values(llvm::Value*& position, const Values& carried)> body);

/// Emits `side(true)` and `side(false)`, and merges what they return. The first is the likely one.
Values branch(llvm::IRBuilder<>& ir, const char* name, llvm::Value* condition,
              llvm::function_ref<Values(bool)> side);

enum class Odds : std::uint8_t { likely, rare };

/// What `body` returns if `condition` holds, and else `otherwise`.
Values when(llvm::IRBuilder<>& ir, const char* name, llvm::Value* condition, Odds odds,
            const Values& otherwise, llvm::function_ref<Values()> body);

void when(llvm::IRBuilder<>& ir, const char* name, llvm::Value* condition, Odds odds,
          llvm::function_ref<void()> body);

/// Room in the function's frame, however often this place is reached. An alignment over 16 has the
/// function realign its stack.
llvm::Value* stack_slot(llvm::IRBuilder<>& ir, llvm::Type* type, std::size_t alignment = 16);

}  // namespace jit::codegen::cpu
