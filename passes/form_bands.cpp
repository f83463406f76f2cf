#include <map>

#include "ir/band.h"
#include "passes/fusion_rules.h"
#include "passes/passes.h"
#include "passes/scores.h"

namespace jit::passes {
namespace {

using mlir::Operation;
using mlir::Value;
using Ops = std::vector<Operation*>;

// In adds. A mask that costs no more is not worth a matrix of its own.
constexpr int kCheapMask = 8;

std::vector<Scores> find_scores(mlir::Block& body) {
  std::vector<Scores> found;
  llvm::DenseSet<Operation*> taken;
  const auto is_taken = [&](Operation* op) { return taken.contains(op); };
  for (auto sum : body.getOps<ir::ReduceOp>()) {
    std::optional<Scores> scores = is_taken(sum) ? std::nullopt : Scores::around(sum);
    if (!scores || llvm::any_of(scores->own_ops(), is_taken)) continue;
    taken.insert_range(scores->own_ops());
    found.push_back(std::move(*scores));
  }
  return found;
}

/// How many bands must finish, one after another, before each op. Ends of one level are therefore
/// independent, and can share a band.
llvm::DenseMap<Operation*, int> find_levels(mlir::Block& body, std::span<const Scores> all) {
  llvm::DenseSet<mlir::OpOperand*> exits;
  for (const Scores& scores : all) exits.insert_range(scores.exits());
  llvm::DenseMap<Operation*, int> levels;
  for (Operation& op : body) {
    int level = 0;
    for (mlir::OpOperand& use : op.getOpOperands()) {
      level = std::max(level,
                       levels.lookup(use.get().getDefiningOp()) + (exits.contains(&use) ? 1 : 0));
    }
    levels[&op] = level;
  }
  return levels;
}

/// Gives a band its own copies of all that it computes. They are left at the end of the block.
class BandWriter {
 public:
  BandWriter(mlir::Block& body, const Scores& scores, int number,
             const llvm::DenseMap<Value, Ancestry>& ancestry)
      : builder_(&body.back()),
        scores_(scores),
        band_{number, scores.rows(), scores.length()},
        ancestry_(ancestry) {}

  Operation* copy_end(Operation* end) { return copy(end, true); }
  /// Each after its operands.
  const Ops& members() const { return members_; }

 private:
  /// Shared with other bands, it would be stored.
  bool is_cheap_mask(Value value) const {
    const Sizes& shape = ir::shape_of(value);
    return value.getDefiningOp<ir::MapOp>() && !scores_.is_derived(value) && !shape.empty() &&
           shape.back() == band_.length && ancestry_.at(value).cost <= kCheapMask;
  }

  Operation* copy(Operation* op, bool is_member) {
    if (Operation* known = copies_[is_member].lookup(op)) return known;
    llvm::SmallVector<Value, 3> operands;
    for (mlir::OpOperand& use : op->getOpOperands()) {
      const bool is_own = is_member && scores_.supply_of(use) == Scores::Supply::member;
      const Value source = behind_views(use.get()).tensor;
      const bool is_copied = is_own || (!llvm::isa<ir::MatmulOp>(op) && is_cheap_mask(source));
      operands.push_back(is_copied ? copy_through_views(use.get(), source, is_own) : use.get());
    }
    Operation* made = clone(op, operands, is_member);
    copies_[is_member][op] = made;
    return made;
  }

  Value copy_through_views(Value operand, Value source, bool is_member) {
    Ops views;
    for (; operand != source; operand = views.back()->getOperand(0))
      views.push_back(operand.getDefiningOp());
    Value value = copy(source.getDefiningOp(), is_member)->getResult(0);
    for (Operation* view : llvm::reverse(views))
      value = clone(view, value, is_member)->getResult(0);
    return value;
  }

  Operation* clone(Operation* op, mlir::ValueRange operands, bool is_member) {
    Operation* made = builder_.clone(*op);
    made->setOperands(operands);
    if (is_member) {
      ir::set_band(made, band_);
      members_.push_back(made);
    }
    return made;
  }

  mlir::OpBuilder builder_;
  const Scores& scores_;
  const ir::Band band_;
  const llvm::DenseMap<Value, Ancestry>& ancestry_;
  /// Those outside the band, and its members.
  std::array<llvm::DenseMap<Operation*, Operation*>, 2> copies_;
  Ops members_;
};

/// Puts each op behind its operands and each band in one piece, and otherwise keeps this order.
void arrange(mlir::Block& body, Ops order, std::span<const Ops> bands) {
  llvm::DenseSet<Operation*> placed;
  for (std::ranges::reverse(order); !order.empty();) {
    Operation* next = order.back();
    if (placed.contains(next)) {
      order.pop_back();
      continue;
    }
    const int band = ir::band_number(next);
    const llvm::ArrayRef<Operation*> piece =
        band < 0 ? llvm::ArrayRef(next) : llvm::ArrayRef(bands[band]);
    const std::size_t waiting = order.size();
    for (Operation* op : llvm::reverse(piece)) {
      for (const Value operand : op->getOperands()) {
        Operation* from = operand.getDefiningOp();
        if (from != nullptr && !placed.contains(from) &&
            (band < 0 || ir::band_number(from) != band)) {
          order.push_back(from);
        }
      }
    }
    if (order.size() > waiting) continue;
    for (Operation* op : piece) op->moveBefore(&body, body.end());
    placed.insert_range(piece);
  }
}

}  // namespace

void form_bands(mlir::Block& body, const Options& options) {
  if (options.for_gpu || !options.fuse) return;
  const std::vector<Scores> all = find_scores(body);
  if (all.empty()) return;
  const llvm::DenseMap<Operation*, int> levels = find_levels(body, all);
  const llvm::DenseMap<Value, Ancestry> ancestry = trace_ancestry(body);
  Ops order(llvm::pointer_iterator(body.begin()), llvm::pointer_iterator(body.end()));

  std::vector<Ops> bands;
  llvm::MapVector<Operation*, Operation*> new_ends;
  for (const Scores& scores : all) {
    std::map<int, Ops> ends_by_level;
    for (Operation* end : scores.ends()) ends_by_level[levels.at(end)].push_back(end);
    for (const Ops& ends : llvm::make_second_range(ends_by_level)) {
      BandWriter writer(body, scores, static_cast<int>(bands.size()), ancestry);
      for (Operation* end : ends) new_ends[end] = writer.copy_end(end);
      bands.push_back(writer.members());
    }
  }
  for (const auto& [end, made] : new_ends) end->replaceAllUsesWith(made);
  arrange(body, std::move(order), bands);
  remove_dead_code(body, options);
}

}  // namespace jit::passes
