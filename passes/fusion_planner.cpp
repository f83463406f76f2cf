// The planner sweeps from the outputs to the inputs. By the time it reaches an op, it knows each
// kernel that wants the op's value and at which indices. The op is then either computed in all
// those places, or stored by one kernel, its home, and read by the others.

#include "passes/fusion_planner.h"

#include "ir/band.h"
#include "ir/index_map.h"
#include "ir/loop.h"
#include "passes/band_precedence.h"
#include "passes/fixed_values.h"
#include "passes/fusion_rules.h"
#include "passes/pack_broadcasts.h"
#include "passes/scores.h"

namespace jit::passes {
namespace {

using Use = Element::Use;

class Planner {
 public:
  Planner(mlir::Block& body, const Options& options)
      : body_(body),
        options_(options),
        fixed_(body),
        ancestry_(trace_ancestry(body)),
        costly_numbers_(find_costly_numbers(body, ancestry_)) {
    outputs_.insert_range(body.back().getOperands());
  }

  std::vector<Group> run() {
    for (mlir::Operation& op : llvm::reverse(body_.without_terminator())) {
      if (llvm::isa<ir::LoopOp, ir::CollectiveOp>(op)) {
        place_whole(op);
      } else if (op.getNumResults() == 1) {
        place(op.getResult(0));
      }
    }
    std::vector<Group> groups;
    groups.reserve(drafts_.size());
    for (const int kernel : precedence_.running_order(find_overwrites())) {
      Group& group = groups.emplace_back(std::move(drafts_[kernel].group));
      std::ranges::reverse(group.computed);
      std::ranges::reverse(group.stores);
    }
    return groups;
  }

 private:
  struct Draft {
    Group group;
    Load load{};
    /// It is for values that are kept between calls, and so will run only once.
    bool is_setup = false;
    /// The matmul whose result it reduces, if any.
    const mlir::Operation* reduced = nullptr;
  };

  struct Want {
    int kernel;
    Element element;
    bool operator==(const Want&) const = default;
  };
  using Wants = llvm::SmallVector<Want, 2>;

  Nest& nest_of(int kernel) { return drafts_[kernel].group.nest; }

  int add_draft(Group group) {
    drafts_.push_back({std::move(group)});
    return precedence_.add_kernel();
  }

  /// Nothing fuses into a loop or a collective, or out of it.
  void place_whole(mlir::Operation& op) {
    const int own = add_draft({.nest = {}, .whole = &op});
    // Ranks whose batches differ may fuse differently, and must still start them in one order.
    if (ir::has_collective(&op)) {
      if (next_collective_ >= 0) precedence_.require(own, next_collective_);
      next_collective_ = own;
    }
    for (const mlir::Value result : op.getResults()) {
      for (const Want& want : wanted_[result]) precedence_.require(own, want.kernel);
    }
    for (const mlir::Value operand : op.getOperands())
      wanted_[operand].push_back({own, Element::of(operand, {}, Use::in_memory)});
  }

  void place(mlir::Value value) {
    Wants wants = std::move(wanted_[value]);
    // A kernel makes its own constants and iotas, whether or not they are also stored.
    if (llvm::isa<ir::ConstantOp, ir::IotaOp>(value.getDefiningOp()))
      llvm::erase_if(wants, [](const Want& want) { return want.element.use != Use::in_memory; });
    if (wants.empty() && !outputs_.contains(value)) return;

    if (outputs_.contains(value)) return store(find_home(value, wants), wants, "it is an output");
    if (const std::optional<Want> host = host_for_comparison(value, wants))
      return store(*host, wants, "it takes less memory than what it compares");
    if (const Refusal refusal = try_fusing(value, wants))
      store(find_home(value, wants), wants, *refusal);
  }

  void store(const Want& home, const Wants& wants, std::string_view reason) {
    Draft& draft = drafts_[home.kernel];
    draft.group.stores.push_back({home.element, reason});
    draft.load.accesses += llvm::is_contained(wants, home) ? 1 : 2;
    for (const Want& want : wants) {
      if (want != home) precedence_.require(home.kernel, want.kernel);
    }
    compute(home);
  }

  /// If just one other kernel needs the compared part of a matmul's epilogue, that can store the
  /// comparison in its stead. This is how the way back through a ReLU comes to read a mask.
  std::optional<Want> host_for_comparison(mlir::Value value, const Wants& wants) {
    const mlir::Value compared = compared_tensor(value.getDefiningOp());
    if (!options_.fuse || !compared || !ancestry_.at(compared).could_be_epilogue() ||
        outputs_.contains(compared) || wanted_[compared].size() != 1) {
      return std::nullopt;
    }
    const auto [kernel, element] = wanted_[compared][0];
    const Want host{kernel, {value, element.at, element.use}};
    if (llvm::is_contained(wants, host) || !try_hosting(host, wants)) return std::nullopt;
    return host;
  }

  /// Computes the value wherever it is wanted, or says why not.
  Refusal try_fusing(mlir::Value value, const Wants& wants) {
    mlir::Operation* op = value.getDefiningOp();
    if (op->hasAttr(kWholeScores))
      return "attention's scores, or their gradient, are also needed whole and not row by row";
    for (const auto& [kernel, element] : wants) {
      if (element.use != Use::in_memory) continue;
      if (mlir::Operation* whole = drafts_[kernel].group.whole)
        return llvm::isa<ir::LoopOp>(whole) ? "a loop needs it in memory"
                                            : "the other ranks need it";
      return element.indices().empty() ? "a gather or a scatter needs it in memory"
                                       : "a matmul reads its operands from memory";
    }
    if (op->hasAttr(kPacked)) return "a broadcast would read it across its grain many times";
    if (llvm::isa<ir::ViewOp, ir::ReshapeOp>(op)) return "its reader's indices would be too long";
    if (op->hasAttr(kFirstStage))
      return "a long reduction is done in parts, and these are their results";
    if (!options_.fuse) return "fusion is off";
    if (is_worth_keeping(value, wants)) return "it derives from captured tensors alone";
    if (is_epilogue_before_windows(value, ancestry_.at(value)))
      return "overlapping windows would compute it many times";
    if (costly_numbers_.contains(value)) return "costly numbers are computed once, together";
    if (wants.size() > 1 && llvm::isa<ir::ReduceOp, ir::PrefixSumOp, ir::MatmulOp, ir::ConvOp>(op))
      return "it is read in several places, and a reduction or a matmul is done only once";

    llvm::SmallVector<Site, 2> sites;
    for (const auto& [kernel, element] : wants) {
      Site& site = sites.emplace_back(Site{nest_of(kernel), element});
      if (const Refusal refusal =
              check_band(op, precedence_.band_of(kernel), drafts_[kernel].group.computed))
        return refusal;
      if (const Refusal refusal = admit(site.nest, element, options_.for_gpu)) return refusal;
    }
    if (sites.size() == 1) anticipate_rows(sites[0], wants[0].kernel);
    if (const Refusal refusal = check_recomputation(ancestry_.at(value).cost, sites))
      return refusal;
    llvm::SmallDenseMap<int, int> copies;
    for (const Want& want : wants) {
      if (const Refusal refusal = check_room(want.kernel, op, ++copies[want.kernel], 0))
        return refusal;
    }

    nest_of(wants[0].kernel) = std::move(sites[0].nest);  // only a sole site has changed its nest
    precedence_.join(wants[0].kernel, ir::band_number(op));
    for (const Want& want : wants) compute(want);
    return std::nullopt;
  }

  bool is_worth_keeping(mlir::Value value, const Wants& wants) const {
    return fixed_.can_keep(value) && fixed_.reads_captures(value) &&
           is_real_work(value, ancestry_.at(value)) &&
           llvm::any_of(wants, [&](const Want& want) { return !drafts_[want.kernel].is_setup; });
  }

  /// A row's statistic is no broadcast to a kernel that goes by rows, as this one soon will.
  void anticipate_rows(Site& site, int kernel) const {
    const ir::ReduceOp reduction = ancestry_.at(site.element.tensor).reduction;
    if (!reduction || ir::band_number(reduction) != precedence_.band_of(kernel)) return;
    if (site.element.use == Use::exact && repeats(site))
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
    if (ancestry_.at(value).could_be_epilogue() && !options_.for_gpu) {
      // An epilogue costs the CPU no launch, and has more threads than a few columns do.
      llvm::erase_if(candidates, [&](const Want& want) {
        return nest_of(want.kernel).anchor == Nest::Anchor::column_reduction;
      });
    }
    // What runs once gains nothing from siblings, and without them more kernels are equal.
    const bool is_kept = fixed_.can_keep(value);
    const bool is_apart =
        stays_apart(value, ancestry_) || (is_kept && !ir::shape_of(value).empty());
    // Two sums over one matmul's result, as a batch norm has, still share their pass.
    const mlir::Operation* reduced =
        value.getDefiningOp<ir::ReduceOp>() ? ancestry_.at(value).reduced : nullptr;
    for (const Want& sibling : siblings(value)) {
      if (!is_apart || (reduced != nullptr && drafts_[sibling.kernel].reduced == reduced))
        candidates.push_back(sibling);
    }
    llvm::erase_if(candidates,
                   [&](const Want& want) { return drafts_[want.kernel].is_setup != is_kept; });
    for (const Want& candidate : candidates) {
      if (options_.fuse && try_hosting(candidate, wants)) return candidate;
    }

    auto [nest, element] = nest_for(value);
    const Want home{add_draft({std::move(nest)}), element};
    drafts_.back().is_setup = is_kept;
    precedence_.join(home.kernel, ir::band_number(value.getDefiningOp()));
    if (!is_apart) latest_.insert_or_assign(ir::shape_of(value), home);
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
    if (host.element.use != Use::exact ||
        ir::band_number(host.element.tensor.getDefiningOp()) != precedence_.band_of(host.kernel)) {
      return false;
    }
    Site site{nest_of(host.kernel), host.element};
    if (admit(site.nest, host.element, options_.for_gpu)) return false;
    anticipate_rows(site, host.kernel);
    const auto can_wait = [&](const Want& want) {
      return want == host || !precedence_.may_depend(host.kernel, want.kernel);
    };
    if (!can_store(site.nest, host.element) || !llvm::all_of(wants, can_wait) ||
        check_room(host.kernel, host.element.tensor.getDefiningOp(), 1, 2)) {
      return false;
    }
    nest_of(host.kernel) = std::move(site.nest);
    return true;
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
      draft.reduced = ancestry_.at(reduce).reduced;
    }
  }

  /// The kernel that can write an output over a donated input, if all its other readers come first.
  std::vector<Overwrite> find_overwrites() {
    std::vector<Overwrite> overwrites;
    // An update that came early would only wait for its collective.
    const bool can_hurry = body_.getOps<ir::CollectiveOp>().empty();
    for (const mlir::Value input : body_.getArguments()) {
      if (!ir::input_of(input).value().donated) continue;
      const Wants& wants = wanted_[input];
      const auto can_overwrite = [&](const Want& want) {
        return llvm::any_of(drafts_[want.kernel].group.stores, [&](const Group::Store& store) {
          const Element& output = store.element;
          return outputs_.contains(output.tensor) && output.tensor.getType() == input.getType() &&
                 output.at == want.element.at && want.element.use == Use::exact;
        });
      };
      const auto* writer = llvm::find_if(wants, can_overwrite);
      if (writer == wants.end()) continue;
      overwrites.push_back({writer->kernel, can_hurry});
      for (const Want& want : wants) overwrites.back().readers.push_back(want.kernel);
    }
    return overwrites;
  }

  mlir::Block& body_;
  const Options& options_;
  const FixedValues fixed_;
  const llvm::DenseMap<mlir::Value, Ancestry> ancestry_;
  const llvm::DenseSet<mlir::Value> costly_numbers_;
  llvm::DenseSet<mlir::Value> outputs_;
  llvm::DenseMap<mlir::Value, Wants> wanted_;
  llvm::DenseSet<std::pair<int, Element::Key>> seen_;
  std::vector<Draft> drafts_;
  BandPrecedence precedence_;
  int next_collective_ = -1;
  /// For a shape, the latest kernel that runs over it, and at which indices.
  std::map<Sizes, Want> latest_;
};

}  // namespace

std::vector<Group> plan_fusion(mlir::Block& body, const Options& options) {
  return Planner(body, options).run();
}

}  // namespace jit::passes
