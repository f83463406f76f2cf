#include "ir/loop.h"
#include "passes/passes.h"

namespace jit::passes {
namespace {

using Equivalence = mlir::OperationEquivalence;

struct EqualOps : llvm::DenseMapInfo<mlir::Operation*> {
  static unsigned getHashValue(mlir::Operation* op) {
    return Equivalence::computeHash(op, Equivalence::directHashValue, Equivalence::ignoreHashValue,
                                    Equivalence::IgnoreLocations);
  }

  static bool isEqual(mlir::Operation* a, mlir::Operation* b) {
    const auto is_marker = [](auto* op) { return op == getEmptyKey() || op == getTombstoneKey(); };
    if (a == b || is_marker(a) || is_marker(b)) return a == b;
    return Equivalence::isEquivalentTo(a, b, Equivalence::IgnoreLocations);
  }
};

}  // namespace

void eliminate_common_subexpressions(mlir::Block& body, const Options& /*options*/) {
  // Operands that commute are put in the order of their definitions, with views and then constants
  // last. Those are often shared, and the order should be the same for their first user.
  llvm::DenseMap<mlir::Value, unsigned> positions;
  const auto rank = [&](mlir::Value value) {
    return std::tuple(ir::constant_value(value).has_value(),
                      value.getDefiningOp<ir::ViewOp>() != nullptr, positions.lookup(value));
  };
  for (const mlir::Value input : body.getArguments()) {
    positions.try_emplace(input, positions.size());
  }

  llvm::DenseSet<mlir::Operation*, EqualOps> seen;
  for (mlir::Operation& op : llvm::make_early_inc_range(body.without_terminator())) {
    auto map = llvm::dyn_cast<ir::MapOp>(op);
    if (map && info(map.getKind()).commutes() && rank(op.getOperand(1)) < rank(op.getOperand(0))) {
      op.setOperands({op.getOperand(1), op.getOperand(0)});
    }
    if (const auto [first, is_new] = seen.insert(&op); !is_new && !ir::has_collective(&op)) {
      op.replaceAllUsesWith(*first);
      op.erase();
      continue;
    }
    for (const mlir::Value result : op.getResults())
      positions.try_emplace(result, positions.size());
  }
}

}  // namespace jit::passes
