#include "passes/fusion_rules.h"

namespace jit::passes {
namespace {

// LLVM and NVRTC are worse than linear in the size of one function.
constexpr int kMaxKernelCost = 512;
// A call into the maths library is slow to run but short to write.
constexpr int kMaxOpCodeSize = 25;
constexpr int kMaxAccesses = 64;
// Old CUDA drivers take 4,096 bytes of parameters, at 8 bytes each.
constexpr int kMaxParameters = 480;

// About what storing and reading an element costs, in adds.
constexpr int kRoundTripCost = 8;
// About what a launch costs.
constexpr std::int64_t kLaunchCost = 1 << 15;
// Values that do not vary are computed outside the loops, so only their code size counts.
constexpr int kInvariantCost = kMaxKernelCost / 2;

std::size_t count_indices(const Sizes& indices) {
  llvm::SmallDenseSet<int> used;
  for (const Size& index : indices) {
    for (const auto [kind, id] : index.variables()) {
      if (kind == Size::Variable::Kind::index) used.insert(id);
    }
  }
  return used.size();
}

}  // namespace

int code_size(ir::MapOp op) { return std::min(info(op.getKind()).cost, kMaxOpCodeSize); }

Refusal check_capacity(Load load, std::size_t rank) {
  // An access may need a pointer, an offset, and a stride for each axis.
  const int limit = std::min(kMaxAccesses, kMaxParameters / static_cast<int>(rank + 3));
  if (load.accesses > limit) return "its reader has too many operands";
  if (load.cost > kMaxKernelCost) return "its reader would compile slowly";
  return std::nullopt;
}

Recomputation::Recomputation(ir::GraphOp graph) {
  for (const mlir::Value input : graph.getBody()->getArguments()) costs_[input] = 1;
  for (mlir::Operation& op : *graph.getBody()) {
    auto map = llvm::dyn_cast<ir::MapOp>(op);
    int cost = map ? info(map.getKind()).cost : 0;
    for (const mlir::Value operand : op.getOperands()) cost += costs_.lookup(operand);
    for (const mlir::Value result : op.getResults())
      costs_[result] = std::min(cost, kMaxKernelCost);
  }
}

Refusal Recomputation::check(mlir::Value value, std::span<const Site> sites) const {
  const int cost = costs_.lookup(value);
  if (sites.size() == 1 && ir::shape_of(value) == *sites[0].domain) return std::nullopt;

  bool varies = false;
  for (const auto [domain, indices] : sites) {
    const std::size_t used = count_indices(*indices);
    varies = varies || used > 0;
    const bool is_broadcast = used > 0 && used < domain->size() - llvm::count(*domain, Size(1));
    const bool is_small =
        product(*domain).constant().value_or(kLaunchCost) < kLaunchCost / (cost + 1);
    if (is_broadcast && cost > kRoundTripCost && !is_small) {
      return "a broadcast would compute it many times";
    }
  }
  const bool is_cheap = varies ? cost * (std::ssize(sites) - 1) <= kRoundTripCost
                               : sites.size() == 1 || cost <= kInvariantCost;
  return is_cheap ? Refusal() : "it is read in several places and is costly to compute again";
}

}  // namespace jit::passes
