#pragma once

#include <span>

#include "passes/fusion_legality.h"

// Whether fusing pays.

namespace jit::passes {

/// How much a kernel holds so far.
struct Load {
  int cost = 0;
  int accesses = 0;
};

/// What an op adds to the code of a kernel.
int code_size(mlir::Operation* op);

/// Refuses kernels that would compile slowly or have too many parameters.
Refusal check_capacity(Load load, std::size_t rank);

/// One place where a value would be computed.
struct Site {
  Nest nest;
  Element element;
};

/// What a value is made of, through the ops that could be computed along with it. The planner
/// comes to a value before its operands, and this is its look ahead.
struct Ancestry {
  /// In adds.
  int cost = 0;
  /// A reduction, if the value has one element for each of its rows.
  ir::ReduceOp reduction{};
  /// The latest matmul that has as many elements, and the latest that has been reduced on the way.
  mlir::Operation* matmul = nullptr;
  mlir::Operation* reduced = nullptr;

  bool could_be_epilogue() const { return matmul != nullptr && matmul != reduced; }
};

/// Whether a value is better off in a kernel of its own than beside an unrelated one. That would
/// take a matmul's epilogue from it, or reduce the matmul's result when it has left the cache.
bool stays_apart(mlir::Value value, const llvm::DenseMap<mlir::Value, Ancestry>& ancestry);

/// The costly values without axes that larger kernels use, if there are enough of them to repay a
/// launch of their own. Without them those kernels are smaller, and more of them are equal.
llvm::DenseSet<mlir::Value> find_costly_numbers(
    mlir::Block& body, const llvm::DenseMap<mlir::Value, Ancestry>& ancestry);

/// Padded windows could not take in the matmul, so it may as well store this value as its own.
bool is_epilogue_before_windows(mlir::Value value, const Ancestry& ancestry);

/// Whether reading the value would be much cheaper than computing it.
bool is_real_work(mlir::Value value, const Ancestry& ancestry);

/// For a comparison of a tensor with a constant, that tensor. Otherwise null.
mlir::Value compared_tensor(mlir::Operation* op);

llvm::DenseMap<mlir::Value, Ancestry> trace_ancestry(mlir::Block& body);

/// Whether the site would compute some element of the value more than once.
bool repeats(const Site& site);

/// Weighs computing a value at each site against storing and reading it.
Refusal check_recomputation(int cost, std::span<const Site> sites);

}  // namespace jit::passes
