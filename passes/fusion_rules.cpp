#include "passes/fusion_rules.h"

#include "ir/convolution.h"
#include "ir/index_map.h"
#include "passes/passes.h"

namespace jit::passes {
namespace {

// LLVM and NVRTC are worse than linear in the size of one function.
constexpr int kMaxKernelCost = 512;
// A call into the maths library is slow to run but short to write.
constexpr int kMaxOpCodeSize = 25;
// Each reduction may add a pass over the row, which repeats part of the body.
constexpr int kAnchorCodeSize = 56;
constexpr int kMaxAccesses = 64;
// Old CUDA drivers take 4,096 bytes of parameters, at 8 bytes each.
constexpr int kMaxParameters = 480;

// About what storing and reading an element costs, in adds.
constexpr int kRoundTripCost = 8;
// About what a launch costs.
constexpr std::int64_t kLaunchCost = 1 << 15;
// Values that do not vary are computed outside the loops, so only their code size counts.
constexpr int kRepeatedInvariantCost = 48;
// Of a symbolic axis that windows move along.
constexpr std::int64_t kUsualLength = 32;
constexpr std::size_t kFewestCostlyNumbers = 3;

int cost_of(mlir::Operation* op) {
  if (auto map = llvm::dyn_cast<ir::MapOp>(op)) {
    // Such a cast takes no instruction, and the indices of equal draws must never be stored.
    const bool only_changes_sign = map.getKind() == MapKind::cast && ir::dtype_of(map) == uint64 &&
                                   ir::dtype_of(map.getInputs()[0]) == int64;
    return only_changes_sign ? 0 : info(map.getKind()).cost;
  }
  return llvm::isa<ir::PadOp, ir::PositionOp, ir::GatherOp>(op) ? 1 : 0;
}

mlir::Operation* later_of(mlir::Operation* a, mlir::Operation* b) {
  return a == nullptr || (b != nullptr && a->isBeforeInBlock(b)) ? b : a;
}

bool is_window(const Size& index) { return ir::indices_in({index}).size() > 1; }

bool makes_windows(mlir::Operation* op) {
  auto view = llvm::dyn_cast<ir::ViewOp>(op);
  return view && llvm::any_of(view.getIndices(), is_window);
}

/// An element takes only one way through a tree of pads, if their bounds are known.
bool is_within_concat(mlir::Operation& op) {
  auto pad = llvm::dyn_cast<ir::PadOp>(op);
  if (!pad || !pad->hasOneUse() || !llvm::isa<ir::PadOp>(*pad->user_begin())) return false;
  return llvm::all_of(llvm::zip(ir::shape_of(pad->getOperand(0)), ir::shape_of(pad)),
                      [](const auto& sizes) {
                        const auto& [inner, outer] = sizes;
                        return inner == outer || (inner.constant() && outer.constant());
                      });
}

/// How many of the site's windows each element lies in. Unlike a broadcast's, these repetitions
/// cannot be hoisted.
double overlap_of(const Site& site) {
  const auto& [nest, element] = site;
  // A loop that another index follows too tells the elements apart.
  std::vector<int> followers(nest.loops.size());
  for (const Size& index : element.indices()) {
    for (const std::int64_t loop : ir::indices_in({index})) ++followers[loop];
  }
  double overlap = 1;
  for (const Size& index : llvm::make_filter_range(element.indices(), is_window)) {
    const std::optional<ir::Affine> affine = ir::as_affine(index, nest.loops.size());
    if (!affine || !llvm::all_of(affine->strides, [](auto& step) { return step.constant(); }))
      continue;
    double reach = 1;
    for (const auto [step, size, count] : llvm::zip(affine->strides, nest.loops, followers)) {
      if (step == 0 || count > 1) continue;
      const auto length = static_cast<double>(size.constant().value_or(kUsualLength));
      overlap *= length;
      reach += std::abs(static_cast<double>(*step.constant())) * std::max(length - 1, 0.0);
    }
    overlap /= reach;
  }
  return overlap;
}

/// How often the site computes its element. What does not vary along a row is computed once a row.
Size executions(const Site& site) {
  const auto& [nest, element] = site;
  const bool varies = llvm::any_of(ir::indices_in(element.indices()), [&](std::int64_t loop) {
    return llvm::is_contained(nest.inner, loop);
  });
  return product(varies ? nest.loops : nest.extents(nest.outer()));
}

}  // namespace

int code_size(mlir::Operation* op) {
  if (llvm::isa<ir::ReduceOp, ir::PrefixSumOp>(op)) return kAnchorCodeSize;
  return std::min(cost_of(op), kMaxOpCodeSize);
}

Refusal check_capacity(Load load, std::size_t rank) {
  // An access may need a pointer, an offset, and a stride for each axis.
  const int limit = std::min(kMaxAccesses, kMaxParameters / static_cast<int>(rank + 3));
  if (load.accesses > limit) return "its reader has too many operands";
  if (load.cost > kMaxKernelCost) return "its reader would compile slowly";
  return std::nullopt;
}

llvm::DenseMap<mlir::Value, Ancestry> trace_ancestry(mlir::Block& body) {
  llvm::DenseMap<mlir::Value, Ancestry> ancestry;
  llvm::DenseSet<mlir::Value> windowed;
  for (const mlir::Value input : body.getArguments()) ancestry[input].cost = 1;
  for (mlir::Operation& op : body) {
    if (llvm::isa<ir::LoopOp, ir::CollectiveOp>(op)) {
      for (const mlir::Value result : op.getResults()) ancestry[result].cost = 1;
      continue;
    }
    if (op.getNumResults() == 0) continue;
    const mlir::Value result = op.getResult(0);
    // These are never computed twice, so to their readers they cost a read.
    if (llvm::isa<ir::ReduceOp, ir::PrefixSumOp, ir::MatmulOp, ir::ConvOp, ir::ScatterOp>(op)) {
      Ancestry own{1, llvm::dyn_cast<ir::ReduceOp>(op)};
      if (ir::is_contraction(&op)) own.matmul = &op;
      if (own.reduction) own.reduced = ancestry.lookup(op.getOperand(0)).matmul;
      ancestry[result] = own;
      continue;
    }
    Ancestry own{cost_of(&op)};
    int costliest = 0;
    for (const mlir::Value operand : op.getOperands().drop_front(llvm::isa<ir::GatherOp>(op))) {
      const auto [cost, reduction, matmul, reduced] = ancestry.lookup(operand);
      costliest = std::max(costliest, cost);
      own.reduced = later_of(own.reduced, reduced);
      own.cost = std::min(own.cost + cost, kMaxKernelCost);
      if (!reduction && matmul == nullptr) continue;
      if (product(ir::shape_of(operand)) != product(ir::shape_of(result))) continue;
      if (reduction) own.reduction = reduction;
      own.matmul = later_of(own.matmul, matmul);
    }
    if (is_within_concat(op)) own.cost = 1 + costliest;
    // What is costly is not computed under a broadcast, but stored or kept for a whole row.
    auto view = llvm::dyn_cast<ir::ViewOp>(op);
    if (view && ir::is_broadcast(view) && own.cost > kRoundTripCost) own.cost = 1;
    // What lies behind windows is weighed by itself, and is smaller than anything made of them.
    if (llvm::isa<ir::PadOp>(op) && llvm::all_of(op.getUsers(), makes_windows)) own.cost = 2;
    if (makes_windows(&op)) own.cost = 0;
    const auto is_windowed = [&](mlir::Value operand) { return windowed.contains(operand); };
    if (makes_windows(&op) ||
        (llvm::isa<ir::MapOp>(op) && llvm::any_of(op.getOperands(), is_windowed))) {
      own.cost = std::min(own.cost, kRoundTripCost);
      windowed.insert(result);
    }
    if (is_epilogue_before_windows(result, own)) own.cost = 1;
    ancestry[result] = own;
  }
  return ancestry;
}

bool stays_apart(mlir::Value value, const llvm::DenseMap<mlir::Value, Ancestry>& ancestry) {
  if (ancestry.at(value).could_be_epilogue()) return true;
  if (value.getDefiningOp()->hasAttr(kWorkspace)) return true;
  ir::ReduceOp reduction = ancestry.at(value).reduction;
  if (!reduction || ir::reduces_rows(reduction)) return false;
  const Size elements = product(ir::shape_of(reduction.getSource()));
  return ancestry.at(reduction.getSource()).matmul != nullptr &&
         elements.constant().value_or(kLaunchCost) >= kLaunchCost;
}

llvm::DenseSet<mlir::Value> find_costly_numbers(
    mlir::Block& body, const llvm::DenseMap<mlir::Value, Ancestry>& ancestry) {
  llvm::DenseSet<mlir::Value> found;
  for (auto view : body.getOps<ir::ViewOp>()) {
    const mlir::Value source = view.getSource();
    if (!ir::shape_of(source).empty() || !ir::is_broadcast(view)) continue;
    const Ancestry& own = ancestry.at(source);
    if (own.cost >= kMaxOpCodeSize && !own.reduction) found.insert(source);
  }
  if (found.size() < kFewestCostlyNumbers) found.clear();
  return found;
}

bool is_epilogue_before_windows(mlir::Value value, const Ancestry& ancestry) {
  if (!ancestry.could_be_epilogue() || !ancestry.matmul->hasOneUse() ||
      !value.getDefiningOp<ir::MapOp>()) {
    return false;
  }
  return llvm::any_of(value.getUsers(), [&](mlir::Operation* user) {
    return llvm::isa<ir::PadOp>(user) && llvm::any_of(user->getUsers(), makes_windows);
  });
}

bool is_real_work(mlir::Value value, const Ancestry& ancestry) {
  return ancestry.reduction || ancestry.matmul != nullptr ||
         (ancestry.cost > kRoundTripCost && product(ir::shape_of(value)) != 1);
}

mlir::Value compared_tensor(mlir::Operation* op) {
  auto map = llvm::dyn_cast<ir::MapOp>(op);
  if (!map || (info(map.getKind()).traits & MapInfo::kPredicate) == 0) return {};
  const auto varying = llvm::filter_to_vector<2>(
      map.getInputs(), [](mlir::Value operand) { return !ir::constant_value(operand); });
  return varying.size() == 1 ? varying[0] : mlir::Value();
}

bool repeats(const Site& site) {
  const std::vector<std::int64_t> used = ir::indices_in(site.element.indices());
  const Size count = executions(site);
  if (count != product(site.nest.extents(used))) return true;
  // It uses every loop, but a pad or a quotient may still stretch it.
  const Size elements = product(ir::shape_of(site.element.tensor));
  if (count.constant() && elements.constant()) return *count.constant() / 2 >= *elements.constant();
  const auto [times, rest] = long_division(count, elements);
  return rest == 0 && times != 1;
}

Refusal check_recomputation(int cost, std::span<const Site> sites) {
  bool varies = false;
  for (const Site& site : sites) {
    if (ir::indices_in(site.element.indices()).empty()) continue;
    varies = true;
    if ((cost - 1) * (overlap_of(site) - 1) > kRoundTripCost)
      return "overlapping windows would compute it many times";
    if (cost <= kRoundTripCost || !repeats(site)) continue;
    if (executions(site).constant().value_or(kLaunchCost) >= kLaunchCost / (cost + 1)) {
      return site.element.use == Element::Use::padded
                 ? "a pad would compute it where it is not needed"
                 : "a broadcast would compute it many times";
    }
  }
  const bool is_cheap =
      cost * (std::ssize(sites) - 1) <= (varies ? kRoundTripCost : kRepeatedInvariantCost);
  return is_cheap ? Refusal() : "it is read in several places and is costly to compute again";
}

}  // namespace jit::passes
