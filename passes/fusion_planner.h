#pragma once

#include <string_view>
#include <vector>

#include "passes/passes.h"

namespace jit::passes {

/// A tensor's element as a kernel needs it: `indices` are in terms of the kernel's d0, d1, ...
struct Element {
  mlir::Value tensor;
  ir::SizesAttr indices;

  /// The element that a kernel over its own shape stores.
  static Element own(mlir::Value tensor);

  /// The same element, named in the tensor that is behind any views. This is all that fusing a
  /// view takes.
  Element behind_views() const;

  std::pair<mlir::Value, mlir::Attribute> key() const { return {tensor, indices}; }
};

/// What one kernel computes and stores. An operand that it does not compute, it reads.
struct Group {
  struct Store {
    mlir::Value tensor;
    std::string_view reason;
  };

  std::vector<Element> computed;  // each after its operands
  std::vector<Store> stores;
};

/// Groups the graph's ops into kernels, in an order in which they can run. Each output must
/// be the result of an op, and be given once.
std::vector<Group> plan_fusion(ir::GraphOp graph, const Options& options);

}  // namespace jit::passes
