#pragma once

#include <llvm/ADT/DenseMap.h>

#include "passes/precedence.h"

namespace jit::passes {

/// A Precedence in which the kernels of a band count as one to all others, and run together.
class BandPrecedence {
 public:
  int add_kernel();
  /// Nothing may have been required before `kernel` yet. Band -1 is none.
  void join(int kernel, int band);
  int band_of(int kernel) const { return bands_[kernel]; }

  void require(int earlier, int later);
  bool may_depend(int kernel, int other) const;
  std::vector<int> running_order(std::vector<Overwrite> overwrites);

 private:
  /// The kernel that stands for it among the launches.
  int leader_of(int kernel) const { return leaders_.lookup_or(bands_[kernel], kernel); }

  Precedence launches_;
  Precedence stages_;
  std::vector<int> bands_;
  llvm::DenseMap<int, int> leaders_;
};

}  // namespace jit::passes
