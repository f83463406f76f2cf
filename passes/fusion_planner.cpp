// The planner sweeps from the outputs to the inputs. By the time it reaches an op, it knows each
// kernel that wants the op's value and at which indices. The op is then either computed in all
// those places, or stored by one kernel, its home, and read by the others.

#include "passes/fusion_planner.h"

#include <numeric>

#include "ir/index_map.h"
#include "passes/fusion_rules.h"

namespace jit::passes {
namespace {

using Use = Element::Use;

// Bounds the search for cycles, which keeps the planner linear. Giving up only costs a launch.
constexpr std::size_t kMaxSearch = 256;

class Planner {
 public:
  Planner(ir::GraphOp graph, const Options& options)
      : graph_(graph), options_(options), ancestry_(trace_ancestry(graph)) {
    outputs_.insert_range(graph.getBody()->back().getOperands());
  }

  std::vector<Group> run() {
    for (mlir::Operation& op : llvm::reverse(graph_.getBody()->without_terminator())) {
      if (op.getNumResults() == 1) place(op.getResult(0));
    }
    return in_running_order();
  }

 private:
  struct Draft {
    Group group;
    Load load{};
    llvm::SetVector<int> producers{};
  };

  struct Want {
    int kernel;
    Element element;
    bool operator==(const Want&) const = default;
  };
  using Wants = llvm::SmallVector<Want, 2>;

  Nest& nest_of(int kernel) { return drafts_[kernel].group.nest; }

  void place(mlir::Value value) {
    Wants wants = std::move(wanted_[value]);
    // A kernel makes its own constants and iotas, whether or not they are also stored.
    if (llvm::isa<ir::ConstantOp, ir::IotaOp>(value.getDefiningOp()))
      llvm::erase_if(wants, [](const Want& want) { return want.element.use != Use::in_memory; });
    if (wants.empty() && !outputs_.contains(value)) return;

    const Refusal refusal = outputs_.contains(value) ? "it is an output" : try_fusing(value, wants);
    if (!refusal) return;
    const Want home = find_home(value, wants);
    Draft& draft = drafts_[home.kernel];
    draft.group.stores.push_back({home.element, *refusal});
    draft.load.accesses += llvm::is_contained(wants, home) ? 1 : 2;
    for (const Want& want : wants) {
      if (want != home) drafts_[want.kernel].producers.insert(home.kernel);
    }
    compute(home);
  }

  /// Computes the value wherever it is wanted, or says why not.
  Refusal try_fusing(mlir::Value value, const Wants& wants) {
    mlir::Operation* op = value.getDefiningOp();
    for (const auto& [kernel, element] : wants) {
      if (element.use != Use::in_memory) continue;
      return element.indices().empty() ? "a gather or a scatter needs it in memory"
                                       : "a matmul reads its operands from memory";
    }
    if (llvm::isa<ir::ViewOp, ir::ReshapeOp>(op)) return "its reader's indices would be too long";
    if (op->hasAttr(kFirstStage))
      return "a long reduction is done in parts, and these are their results";
    if (!options_.fuse) return "fusion is off";
    if (wants.size() > 1 && llvm::isa<ir::ReduceOp, ir::PrefixSumOp, ir::MatmulOp>(op))
      return "it is read in several places, and a reduction or a matmul is done only once";

    llvm::SmallVector<Site, 2> sites;
    for (const auto& [kernel, element] : wants) {
      Site& site = sites.emplace_back(Site{nest_of(kernel), element});
      if (const Refusal refusal = admit(site.nest, element)) return refusal;
    }
    if (sites.size() == 1) anticipate_rows(sites[0]);
    if (const Refusal refusal = check_recomputation(ancestry_.at(value).cost, sites))
      return refusal;
    llvm::SmallDenseMap<int, int> copies;
    for (const Want& want : wants) {
      if (const Refusal refusal = check_room(want.kernel, op, ++copies[want.kernel], 0))
        return refusal;
    }

    nest_of(wants[0].kernel) = std::move(sites[0].nest);  // only a sole site has changed its nest
    for (const Want& want : wants) compute(want);
    return std::nullopt;
  }

  /// A row's statistic is no broadcast to a kernel that goes by rows, as this one soon will.
  void anticipate_rows(Site& site) const {
    const ir::ReduceOp reduction = ancestry_.at(site.element.tensor).reduction;
    if (reduction && site.element.use == Use::exact && repeats(site))
      admit_rows(site.nest, site.element, reduction);
  }

  Refusal check_room(int kernel, mlir::Operation* op, int copies, int more_accesses) {
    Load load = drafts_[kernel].load;
    load.cost += copies * code_size(op);
    load.accesses += more_accesses + copies * std::max<int>(op->getNumOperands() - 1, 0);
    return check_capacity(load, nest_of(kernel).loops.size());
  }

  /// Prefers a kernel that uses the value as it is, then a sibling, then a kernel of its own.
  Want find_home(mlir::Value value, const Wants& wants) {
    Wants candidates(wants.rbegin(), wants.rend());
    // As a sibling it would keep a matmul from its epilogue.
    const bool stays_apart = ancestry_.at(value).has_matmul;
    if (!stays_apart) llvm::append_range(candidates, siblings(value));
    for (const Want& candidate : candidates) {
      if (options_.fuse && try_hosting(candidate, wants)) return candidate;
    }

    auto [nest, element] = nest_for(value);
    const Want home{static_cast<int>(drafts_.size()), element};
    drafts_.push_back({{std::move(nest)}});
    if (!stays_apart) latest_.insert_or_assign(ir::shape_of(value), home);
    return home;
  }

  /// The latest kernels that run over the value's shape, or over that of what it reduces.
  Wants siblings(mlir::Value value) {
    auto reduce = value.getDefiningOp<ir::ReduceOp>();
    Wants found;
    if (const auto same = latest_.find(ir::shape_of(value)); same != latest_.end()) {
      const auto& [kernel, element] = same->second;
      if (!reduce || !nest_of(kernel).inner.empty()) found.push_back({kernel, {value, element.at}});
    }
    const auto source = reduce ? latest_.find(ir::shape_of(reduce.getSource())) : latest_.end();
    if (source != latest_.end()) {
      const auto& [kernel, element] = source->second;
      found.push_back(
          {kernel, Element::of(value, ir::without_axes(element.indices(), reduce.getAxes()))});
    }
    return found;
  }

  bool try_hosting(const Want& host, const Wants& wants) {
    if (host.element.use != Use::exact) return false;
    Site site{nest_of(host.kernel), host.element};
    if (admit(site.nest, host.element)) return false;
    anticipate_rows(site);
    const auto can_wait = [&](const Want& want) {
      return want == host || !may_depend(host.kernel, want.kernel);
    };
    if (!can_store(site.nest, host.element) || !llvm::all_of(wants, can_wait) ||
        check_room(host.kernel, host.element.tensor.getDefiningOp(), 1, 2)) {
      return false;
    }
    nest_of(host.kernel) = std::move(site.nest);
    return true;
  }

  /// False only if `kernel` certainly does not need `other` to run first, and is not `other`.
  bool may_depend(int kernel, int other) const {
    llvm::SmallSetVector<int, 16> found;
    found.insert(kernel);
    for (std::size_t next = 0; next < found.size() && found.size() < kMaxSearch; ++next) {
      found.insert_range(drafts_[found[next]].producers);
    }
    return found.contains(other) || found.size() >= kMaxSearch;
  }

  void compute(const Want& want) {
    const auto& [kernel, element] = want;
    mlir::Operation* op = element.tensor.getDefiningOp();
    Draft& draft = drafts_[kernel];
    draft.group.computed.push_back(element);
    draft.load.cost += code_size(op);
    // It was counted as a read when it was wanted. These have indices or bounds in its place.
    if (!llvm::isa<ir::PadOp, ir::PositionOp, ir::IotaOp>(op)) --draft.load.accesses;

    const auto operands = operands_of(element, draft.group.nest, options_.for_gpu);
    for (const Element& operand : operands) {
      if (operand.use != Use::in_memory && ir::constant_value(operand.tensor)) continue;
      if (!seen_.insert({kernel, operand.key()}).second) continue;
      wanted_[operand.tensor].push_back({kernel, operand});
      ++draft.load.accesses;
    }
    if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) {
      const Element whole = source_of_reduction(reduce, element, draft.group.nest);
      latest_.insert_or_assign(ir::shape_of(whole.tensor), Want{kernel, whole});
    }
  }

  /// Depth first from the consumers, so that a temporary is made shortly before it is read.
  std::vector<Group> in_running_order() {
    std::vector<Group> ordered;
    std::vector<bool> entered(drafts_.size());
    std::vector<int> stack(drafts_.size());
    std::iota(stack.begin(), stack.end(), 0);
    while (!stack.empty()) {
      const int kernel = stack.back();
      Draft& draft = drafts_[kernel];
      if (!entered[kernel]) {
        entered[kernel] = true;
        llvm::append_range(stack, draft.producers);
        continue;
      }
      stack.pop_back();
      if (draft.group.stores.empty()) continue;  // it has been taken already
      std::ranges::reverse(draft.group.computed);
      std::ranges::reverse(draft.group.stores);
      ordered.push_back(std::exchange(draft.group, {}));
    }
    return ordered;
  }

  ir::GraphOp graph_;
  const Options& options_;
  const llvm::DenseMap<mlir::Value, Ancestry> ancestry_;
  llvm::DenseSet<mlir::Value> outputs_;
  llvm::DenseMap<mlir::Value, Wants> wanted_;
  llvm::DenseSet<std::pair<int, Element::Key>> seen_;
  std::vector<Draft> drafts_;
  /// For a shape, the latest kernel that runs over it, and at which indices.
  std::map<Sizes, Want> latest_;
};

}  // namespace

std::vector<Group> plan_fusion(ir::GraphOp graph, const Options& options) {
  return Planner(graph, options).run();
}

}  // namespace jit::passes
