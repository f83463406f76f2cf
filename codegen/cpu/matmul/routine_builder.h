#pragma once

#include "codegen/cpu/control_flow.h"
#include "codegen/cpu/matmul/registers.h"
#include "runtime/plan/plan.h"

namespace jit::codegen::cpu {

/// Writes the function of one routine. Addresses are counted in bytes.
class RoutineBuilder {
 public:
  RoutineBuilder(const Plan::Routine& routine, const Machine& machine, const Registers& registers,
                 llvm::Module& module);

  // products.cpp
  void emit_tile();
  void emit_dot();
  void emit_axpy();

  // packing.cpp
  void emit_copy();
  void emit_gather();
  void emit_store();

  void finish() { ir_.CreateRetVoid(); }

 private:
  /// Starts the function. A name that begins with `*` is a pointer's, and the rest are i64.
  template <class... Names>
  std::array<llvm::Value*, sizeof...(Names)> parameters(Names... names) {
    std::array<llvm::Value*, sizeof...(Names)> values;
    llvm::copy(start({names...}), values.begin());
    return values;
  }
  Values start(llvm::ArrayRef<llvm::StringRef> names);

  llvm::Value* number(std::int64_t value) { return ir_.getInt64(value); }
  llvm::Value* min(llvm::Value* a, llvm::Value* b);
  Range up_to(llvm::Value* end, std::int64_t step = 1) { return {number(0), end, step, false}; }
  llvm::Value* at(llvm::Value* base, llvm::Value* index, llvm::Value* stride);
  llvm::Value* at(llvm::Value* base, std::int64_t bytes);
  /// The addresses of `count` lines from `first` on. The last one stands in for those from `end`
  /// on, so that a ragged edge only repeats work.
  Values lines_from(llvm::Value* base, llvm::Value* stride, llvm::Value* first, int count,
                    llvm::Value* end);

  static int lanes_of(llvm::Value* value);
  llvm::Type* type(DType dtype, int lanes);
  /// Only the first `count` lanes touch memory, or all if it is null. The rest are read as 0.
  llvm::Value* load(DType dtype, int lanes, llvm::Value* address, llvm::Value* count = nullptr);
  void store(DType dtype, llvm::Value* value, llvm::Value* address, llvm::Value* count = nullptr);
  void prefetch(llvm::Value* address, bool is_distant = false);
  /// A prefetch for writing, which also takes the line from other cores.
  void claim(llvm::Value* address);
  /// Does the burst, and gives the start and the step of the trickle.
  std::pair<llvm::Value*, llvm::Value*> look_ahead(llvm::Value* lookahead, llvm::Value* tile);
  llvm::Value* cast(llvm::Value* value, DType from, DType to);
  llvm::Value* widen(llvm::Value* elements) { return cast(elements, routine_.dtype, sum_); }
  llvm::Value* multiply_add(llvm::Value* a, llvm::Value* b, llvm::Value* sum);
  /// Stores sums, after adding those that are there if `adds`. Addresses may repeat.
  void accumulate(const Values& sums, const Values& addresses, llvm::Value* adds);

  /// Emits `body` for whole runs of `step` below `end` with a null count, and once more for the
  /// rest.
  Values whole_then_rest(
      llvm::Value* end, int step, const Values& initial,
      llvm::function_ref<Values(llvm::Value* position, llvm::Value* count, const Values&)> body);

  const Plan::Routine& routine_;
  const Machine& machine_;
  const Registers& registers_;
  llvm::Module& module_;
  llvm::IRBuilder<> ir_;
  DType sum_;
  std::int64_t element_bytes_;
  std::int64_t sum_bytes_;
  int lanes_;
  int panel_;
};

}  // namespace jit::codegen::cpu
