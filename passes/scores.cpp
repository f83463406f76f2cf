#include "passes/scores.h"

#include "ir/index_map.h"

namespace jit::passes {
namespace {

using mlir::Operation;
using mlir::Value;

// Each band computes its members anew, which must not take in a whole network.
constexpr std::size_t kMostMembers = 256;
constexpr int kMostMatmuls = 6;
// A mask and a cast or two may stand between `exp` and its sum.
constexpr int kMostStepsToExp = 6;

bool is_view(Operation* op) { return llvm::isa<ir::ViewOp, ir::ReshapeOp>(op); }

/// The ops that scale or drop weights.
bool keeps_weights(MapKind kind) {
  return kind == MapKind::multiply || kind == MapKind::divide || kind == MapKind::where ||
         kind == MapKind::cast;
}

/// A quick test, which spares most sums a closer look.
bool follows_exp(Value value, int steps = kMostStepsToExp) {
  Operation* op = value.getDefiningOp();
  if (op == nullptr || steps == 0) return false;
  auto map = llvm::dyn_cast<ir::MapOp>(op);
  if (map && map.getKind() == MapKind::exp) return true;
  return (map ? keeps_weights(map.getKind()) : is_view(op)) &&
         llvm::any_of(op->getOperands(), [&](Value x) { return follows_exp(x, steps - 1); });
}

Sizes without_last(const Sizes& shape) { return {shape.begin(), shape.end() - 1}; }

}  // namespace

Element behind_views(Value operand) {
  return Element::own(operand).behind_views(ir::shape_of(operand));
}

Scores::Scores(const Sizes& shape) : rows_(product(without_last(shape))), length_(shape.back()) {}

bool Scores::is_full(Value value) const {
  const Sizes& shape = ir::shape_of(value);
  return !shape.empty() && shape.back() == length_ && product(without_last(shape)) == rows_;
}

bool Scores::is_per_row(Value value) const { return product(ir::shape_of(value)) == rows_; }

bool Scores::reduces_rows(Operation* op) const {
  auto reduce = llvm::dyn_cast<ir::ReduceOp>(op);
  return reduce && is_full(reduce.getSource()) && reduce.getAxes().size() == 1 &&
         reduce.getAxes()[0] == std::ssize(ir::shape_of(reduce));
}

bool Scores::has_elements(Value value) const {
  return is_derived(value) && derived_.lookup(value.getDefiningOp()) == Extent::elements;
}

/// Whether each row of the scores meets only one row of the product, or one step of its sum.
bool Scores::is_read_by_rows(mlir::OpOperand& factor) const {
  const Sizes& shape = ir::shape_of(factor.get());
  const Element source = behind_views(factor.get());
  if (!is_full(source.tensor) || product(shape) != rows_ * length_) return false;
  if (shape.back() == length_ && source.offset() == ir::position_in(shape)) return true;
  return factor.getOperandNumber() == 0 && shape.end()[-2] == length_ &&
         source.offset() ==
             ir::offset_of(Element::own(factor.get()).indices(), ir::transposed_strides(shape));
}

/// A classifier's gradient is not, since its labels are subtracted; nor is a gate such as SiLU.
bool Scores::are_weights(Value value) const {
  while (auto map = behind_views(value).tensor.getDefiningOp<ir::MapOp>()) {
    if (map.getKind() == MapKind::exp) return true;
    const auto scores =
        llvm::filter_to_vector<2>(map.getInputs().drop_front(map.getKind() == MapKind::where),
                                  [&](Value x) { return has_elements(x); });
    if (!keeps_weights(map.getKind()) || scores.size() != 1) return false;
    value = scores[0];
  }
  return false;
}

Scores::Supply Scores::supply_of(mlir::OpOperand& use) const {
  if (llvm::isa<ir::MatmulOp>(use.getOwner()))
    return factors_.contains(&use) ? Supply::member : Supply::outside;
  const Sizes& shape = ir::shape_of(use.get());
  const Element source = behind_views(use.get());
  Operation* op = source.tensor.getDefiningOp();
  if (op == nullptr) return Supply::outside;

  if (is_full(use.get()) && is_full(source.tensor) && llvm::isa<ir::MapOp, ir::MatmulOp>(op) &&
      source.offset() == ir::position_in(shape)) {
    return Supply::member;
  }
  if (!is_derived(source.tensor)) return Supply::outside;
  const Size row = ir::position_in(is_full(use.get()) ? without_last(shape) : shape);
  return !is_view(op) && is_per_row(source.tensor) && source.offset() == row ? Supply::member
                                                                             : Supply::misfit;
}

bool Scores::add_members(Operation* end) {
  for (llvm::SmallVector<Operation*> waiting{end}; !waiting.empty();) {
    Operation* op = waiting.pop_back_val();
    for (mlir::OpOperand& use : op->getOpOperands()) {
      const Supply supply = supply_of(use);
      if (supply == Supply::misfit || members_.size() > kMostMembers) return false;
      if (supply == Supply::outside) continue;
      Operation* member = behind_views(use.get()).tensor.getDefiningOp();
      if (llvm::is_contained(ends_, member) && llvm::isa<ir::MatmulOp>(member)) return false;
      if (members_.insert(member)) waiting.push_back(member);
      // A row's statistic may be broadcast into what is not otherwise derived.
      if (llvm::isa<ir::MapOp>(op) && derived_.contains(member)) spread_from(op, Extent::elements);
    }
  }
  return llvm::count_if(members_, llvm::IsaPred<ir::MatmulOp>) <= kMostMatmuls;
}

void Scores::spread_from(Operation* op, Extent extent) {
  std::size_t next = derived_.size();
  for (derived_.insert({op, extent}); next < derived_.size(); ++next) {
    const auto [from, own] = derived_.begin()[static_cast<std::ptrdiff_t>(next)];
    for (mlir::OpOperand& use : from->getUses()) {
      Operation* user = use.getOwner();
      const bool is_elements = own == Extent::elements;
      if (auto map = llvm::dyn_cast<ir::MapOp>(user)) {
        if (is_elements ? is_full(map) : is_per_row(map)) derived_.insert({user, own});
      } else if (is_view(user)) {
        derived_.insert({user, own});
      } else if (is_elements && reduces_rows(user)) {
        derived_.insert({user, Extent::rows});
      } else if (is_elements && llvm::isa<ir::MatmulOp>(user) && is_read_by_rows(use)) {
        factors_.insert(&use);
      }
    }
  }
}

/// Then a sum over more than rows, such as a temperature's gradient, needs no whole matrix either.
void Scores::reduce_rows_first() {
  llvm::SmallVector<ir::ReduceOp> wider;
  for (const auto& [op, extent] : derived_) {
    if (extent != Extent::elements || !is_full(op->getResult(0))) continue;
    for (Operation* user : op->getUsers()) {
      auto reduce = llvm::dyn_cast<ir::ReduceOp>(user);
      if (reduce && reduce.getAxes().size() > 1 &&
          reduce.getAxes().back() + 1 == std::ssize(ir::shape_of(reduce.getSource()))) {
        wider.push_back(reduce);
      }
    }
  }
  for (ir::ReduceOp reduce : wider) {
    mlir::OpBuilder builder(reduce);
    const llvm::ArrayRef<std::int64_t> axes = reduce.getAxes();
    const Value rows =
        ir::reduce(builder, reduce.getLoc(), reduce.getKind(), reduce.getSource(), axes.back());
    reduce.getSourceMutable().assign(rows);
    reduce.setAxes(axes.drop_back());
    spread_from(rows.getDefiningOp(), Extent::rows);
  }
}

bool Scores::find_exits() {
  auto ops = llvm::to_vector(llvm::make_first_range(derived_));
  std::ranges::sort(ops, [](Operation* a, Operation* b) { return b->isBeforeInBlock(a); });
  llvm::DenseSet<Operation*> needed_outside;
  for (Operation* op : ops) {
    bool is_needed = false;
    for (mlir::OpOperand& use : op->getUses()) {
      Operation* user = use.getOwner();
      const bool stays =
          llvm::isa<ir::MatmulOp>(user) ? factors_.contains(&use) : derived_.contains(user);
      if (!stays) exits_.push_back(&use);
      is_needed = is_needed || !stays || needed_outside.contains(user);
    }
    if (!is_needed) continue;
    if (llvm::isa<ir::ReduceOp>(op)) {
      ends_.push_back(op);
      if (!add_members(op)) return false;
    } else {
      if (!is_view(op) && has_elements(op->getResult(0))) return false;
      needed_outside.insert(op);
    }
  }
  return true;
}

bool Scores::find_ends() {
  members_.clear();
  ends_.clear();
  exits_.clear();
  for (mlir::OpOperand* factor : factors_) {
    if (llvm::is_contained(ends_, factor->getOwner())) return false;
    ends_.push_back(factor->getOwner());
    for (mlir::OpOperand& use : factor->getOwner()->getUses()) exits_.push_back(&use);
  }
  return llvm::all_of(ends_, [&](Operation* end) { return add_members(end); }) && find_exits();
}

std::optional<Scores> Scores::around(ir::ReduceOp sum) {
  if (sum.getKind() != MapKind::add || !follows_exp(sum.getSource())) return std::nullopt;
  Scores scores(ir::shape_of(sum.getSource()));
  if (scores.length_ == 1 || !scores.reduces_rows(sum) || !scores.add_members(sum))
    return std::nullopt;
  for (Operation* member : scores.members_.takeVector()) {
    if (llvm::isa<ir::MatmulOp>(member)) scores.spread_from(member, Extent::elements);
  }
  const auto weighs = [&](mlir::OpOperand* factor) { return scores.are_weights(factor->get()); };
  if (!scores.are_weights(sum.getSource()) || llvm::none_of(scores.factors_, weighs))
    return std::nullopt;

  scores.reduce_rows_first();
  for (std::size_t known = 0; known < scores.derived_.size();) {
    known = scores.derived_.size();
    if (scores.find_ends()) continue;
    for (mlir::OpOperand* factor : scores.factors_) {
      behind_views(factor->get())
          .tensor.getDefiningOp()
          ->setDiscardableAttr(kWholeScores, mlir::UnitAttr::get(sum.getContext()));
    }
    return std::nullopt;
  }
  return scores;
}

std::vector<Operation*> Scores::own_ops() const {
  std::vector<Operation*> ops = ends_;
  llvm::append_range(ops, llvm::make_first_range(derived_));
  llvm::append_range(ops, llvm::make_filter_range(members_, llvm::IsaPred<ir::MatmulOp>));
  return ops;
}

}  // namespace jit::passes
