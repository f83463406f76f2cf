#pragma once

#include <string_view>
#include <vector>

#include "passes/element.h"
#include "passes/passes.h"

namespace jit::passes {

/// What one kernel computes and stores. An operand that it does not compute, it reads.
struct Group {
  struct Store {
    Element element;
    std::string_view reason;
  };

  Nest nest;
  std::vector<Element> computed{};  // each after its operands
  std::vector<Store> stores{};
  /// If set, the group is this loop or collective, and no kernel.
  mlir::Operation* whole = nullptr;
};

/// Groups the graph's ops into kernels, in an order in which they can run. Each output and each
/// base of a scatter must be the result of an op of its own.
std::vector<Group> plan_fusion(mlir::Block& body, const Options& options);

}  // namespace jit::passes
