#pragma once

#include "codegen/cpu/body.h"
#include "codegen/schedule.h"

namespace jit::codegen::cpu {

/// Computes the elements of each pass along a row. Costly ones that a later pass needs too, such as
/// the exponentials of a softmax, wait on the stack if the row fits there, and are else computed
/// again.
class KeptValues {
 public:
  KeptValues(Frame& frame, const Schedule& schedule, Body& body);

  /// `line` counts the row's lines, which have their own place in the stack.
  void emit_pass(std::size_t pass, llvm::Value* line, const Offsets& offsets, const Strip& strip);
  /// Per vector, for a row that fits.
  int cost(std::size_t pass) const;

 private:
  struct Pass {
    std::vector<int> fetched{};
    std::vector<int> computed{};
    std::vector<int> saved{};
  };

  void choose(const Schedule& schedule);
  void allocate();
  std::vector<int> cone_of(const std::vector<int>& roots) const;

  Frame& frame_;
  Body& body_;
  std::vector<Pass> passes_;
  std::map<int, llvm::Value*> arrays_;
  llvm::Value* line_length_ = nullptr;  // in whole strips
  llvm::Value* fits_ = nullptr;
};

}  // namespace jit::codegen::cpu
