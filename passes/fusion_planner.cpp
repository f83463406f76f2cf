// The planner sweeps from the outputs to the inputs. By the time it reaches an op, it knows each
// kernel that wants the op's value and at which indices. The op is then either computed in all
// those places, or stored by one kernel, its home, and read by the others.

#include "passes/fusion_planner.h"

#include <numeric>

#include "ir/index_map.h"
#include "passes/fusion_rules.h"

namespace jit::passes {
namespace {

// Bounds the search for cycles, which keeps the planner linear. Giving up only costs a launch.
constexpr std::size_t kMaxSearch = 256;

class Planner {
 public:
  Planner(ir::GraphOp graph, const Options& options)
      : graph_(graph), options_(options), recomputation_(graph) {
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
    const Sizes* domain;
    Load load{};
    llvm::SetVector<int> producers{};
  };

  struct Want {
    int kernel;
    ir::SizesAttr indices;
    bool operator==(const Want&) const = default;
  };
  using Wants = llvm::SmallSetVector<std::pair<int, mlir::Attribute>, 2>;

  void place(mlir::Value value) {
    auto op = value.getDefiningOp<ir::MapOp>();
    llvm::SmallVector<Want, 2> wants;
    if (op) {
      for (const auto& [kernel, indices] : wanted_.lookup(value)) {
        wants.push_back({kernel, llvm::cast<ir::SizesAttr>(indices)});
      }
    }

    const Refusal refusal = outputs_.contains(value) ? "it is an output" : check_fusing(op, wants);
    if (!refusal) {
      for (const Want& want : wants) compute(op, want);
      return;
    }
    const Want home{find_home(value, wants), Element::own(value).indices};
    drafts_[home.kernel].group.stores.push_back({value, *refusal});
    ++drafts_[home.kernel].load.accesses;
    for (const Want& want : wants) {
      if (want != home) drafts_[want.kernel].producers.insert(home.kernel);
    }
    want_element(home.kernel, {value, home.indices});
    if (op) compute(op, home);
  }

  Refusal check_fusing(ir::MapOp op, llvm::ArrayRef<Want> wants) const {
    if (wants.empty()) return std::nullopt;
    if (!options_.fuse) return "fusion is off";
    llvm::SmallVector<Site, 2> sites;
    for (const Want& want : wants)
      sites.push_back({drafts_[want.kernel].domain, &want.indices.getSizes()});
    if (const Refusal refusal = recomputation_.check(op, sites)) return refusal;

    llvm::SmallDenseMap<int, int> copies;
    for (const Want& want : wants) {
      if (const Refusal refusal = check_room(want.kernel, op, ++copies[want.kernel], 0))
        return refusal;
    }
    return std::nullopt;
  }

  Refusal check_room(int kernel, ir::MapOp op, int copies, int more_accesses) const {
    Load load = drafts_[kernel].load;
    load.accesses += more_accesses;
    if (op) {
      load.cost += copies * code_size(op);
      load.accesses += copies * (static_cast<int>(op->getNumOperands()) - 1);
    }
    return check_capacity(load, drafts_[kernel].domain->size());
  }

  /// Prefers a kernel that uses the value as it is, then a sibling of the same shape.
  int find_home(mlir::Value value, llvm::ArrayRef<Want> wants) {
    const Sizes& shape = ir::shape_of(value);
    const auto can_host = [&](int kernel) {
      const Want own{kernel, Element::own(value).indices};
      return options_.fuse && *drafts_[kernel].domain == shape &&
             !check_room(kernel, value.getDefiningOp<ir::MapOp>(), 1, 2) &&
             llvm::all_of(wants, [&](const Want& want) {
               return want == own || !may_depend(kernel, want.kernel);
             });
    };
    for (const Want& want : llvm::reverse(wants)) {
      if (can_host(want.kernel)) return want.kernel;
    }
    if (const auto sibling = latest_.find(shape); sibling != latest_.end()) {
      if (can_host(sibling->second)) return sibling->second;
    }
    drafts_.push_back({{}, &shape});
    return latest_[shape] = static_cast<int>(drafts_.size()) - 1;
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

  void compute(ir::MapOp op, const Want& want) {
    Draft& draft = drafts_[want.kernel];
    draft.group.computed.push_back({op, want.indices});
    draft.load.cost += code_size(op);
    --draft.load.accesses;  // it was counted as a read when it was wanted
    for (const mlir::Value operand : op.getInputs())
      want_element(want.kernel, {operand, want.indices});
  }

  void want_element(int kernel, Element element) {
    element = element.behind_views();
    if (ir::constant_value(element.tensor)) return;
    if (wanted_[element.tensor].insert({kernel, element.indices})) ++drafts_[kernel].load.accesses;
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
  Recomputation recomputation_;
  llvm::DenseSet<mlir::Value> outputs_;
  llvm::DenseMap<mlir::Value, Wants> wanted_;
  std::vector<Draft> drafts_;
  std::map<Sizes, int> latest_;
};

}  // namespace

Element Element::own(mlir::Value tensor) {
  const Sizes& shape = ir::shape_of(tensor);
  const Sizes indices = ir::canonical(identity_map(shape.size()), shape);
  return {tensor, ir::SizesAttr::get(tensor.getContext(), indices)};
}

Element Element::behind_views() const {
  Element element = *this;
  while (auto view = element.tensor.getDefiningOp<ir::ViewOp>()) {
    const Sizes composed = ir::compose(view.getIndices(), element.indices.getSizes());
    element = {view.getSource(), ir::SizesAttr::get(view.getContext(), composed)};
  }
  return element;
}

std::vector<Group> plan_fusion(ir::GraphOp graph, const Options& options) {
  return Planner(graph, options).run();
}

}  // namespace jit::passes
