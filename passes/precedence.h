#pragma once

#include <span>
#include <vector>

#include <llvm/ADT/SetVector.h>

namespace jit::passes {

/// A kernel that could write over an input, and all that read that input.
struct Overwrite {
  int writer;
  /// Whether it should run as soon as it can.
  bool is_eager = true;
  std::vector<int> readers{};
};

/// Which kernels must run before which. It never holds a cycle.
class Precedence {
 public:
  int add_kernel();
  void require(int earlier, int later);

  /// False only if `kernel` certainly does not need `other` to run first, and is not `other`.
  bool may_depend(int kernel, int other) const;

  /// A temporary is made shortly before it is read. Where it can be, a kernel that overwrites an
  /// input comes just after that input's other readers, while what it needs is still in cache.
  std::vector<int> running_order(std::span<const Overwrite> overwrites);

 private:
  struct Links {
    llvm::SetVector<int> before{};
    std::vector<int> after{};
  };

  std::vector<Links> kernels_;
};

}  // namespace jit::passes
