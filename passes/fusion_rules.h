#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ir/dialect.h"

// Whether fusing pays. Whether it is legal is the planner's concern.

namespace jit::passes {

/// Why a value is stored. Nothing means that it may be fused.
using Refusal = std::optional<std::string_view>;

/// How much a kernel holds so far.
struct Load {
  int cost = 0;
  int accesses = 0;
};

/// What an op adds to the code of a kernel.
int code_size(ir::MapOp op);

/// Refuses kernels that would compile slowly or have too many parameters.
Refusal check_capacity(Load load, std::size_t rank);

/// One place where a value would be computed.
struct Site {
  const Sizes* domain;
  const Sizes* indices;
};

/// Weighs computing a value again against storing and reading it.
class Recomputation {
 public:
  explicit Recomputation(ir::GraphOp graph);
  Refusal check(mlir::Value value, std::span<const Site> sites) const;

 private:
  /// Of a value and all that it is computed from.
  llvm::DenseMap<mlir::Value, int> costs_;
};

}  // namespace jit::passes
