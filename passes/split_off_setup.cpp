#include "passes/split_off_setup.h"

#include "passes/fixed_values.h"

namespace jit::passes {
namespace {

using mlir::Value;

class SetupSplitter {
 public:
  explicit SetupSplitter(ir::GraphOp graph)
      : graph_(graph), inputs_(ir::inputs_of(graph)), builder_(graph.getContext()) {
    const mlir::ArrayAttr none = builder_.getArrayAttr({});
    setup_ = ir::GraphOp::create(builder_, graph.getLoc(), "setup", none, none);
    builder_.setInsertionPointToEnd(&setup_->getRegion().emplaceBlock());
    std::vector<ir::Input> captures;
    for (const auto& [input, value] : llvm::zip(inputs_, graph.getBody()->getArguments())) {
      if (!input.captured) continue;
      in_setup_[value] = setup_->getBody()->addArgument(value.getType(), value.getLoc());
      captures.push_back({.name = input.name});  // as plain inputs, which are not worth packing
    }
    ir::set_inputs(*setup_, captures);
  }

  mlir::OwningOpRef<ir::GraphOp> run() {
    split(*graph_.getBody());
    if (derived_.empty()) return nullptr;
    ir::YieldOp::create(builder_, graph_.getLoc(), derived_);
    return std::move(setup_);
  }

 private:
  void split(mlir::Block& body) {
    const FixedValues fixed(body);
    llvm::SmallVector<Value> results;
    for (auto kernel : llvm::make_early_inc_range(body.getOps<ir::KernelOp>())) {
      if (llvm::all_of(kernel.getResults(), [&](Value x) { return fixed.can_keep(x); }) &&
          llvm::all_of(tensors_read_by(*kernel), [&](Value x) { return in_setup_.contains(x); })) {
        move(kernel);
        llvm::append_range(results, kernel.getResults());
      }
    }
    for (const Value result : results) hand_over(result, body);
    if (!results.empty()) ir::set_inputs(graph_, inputs_);

    for (auto loop : body.getOps<ir::LoopOp>()) {
      for (const auto [i, argument] : llvm::enumerate(loop.getBody()->getArguments())) {
        const Value known = in_setup_.lookup(loop.getOperand(i));
        if (known && loop.isInvariant(i)) in_setup_[argument] = known;
      }
      split(*loop.getBody());
    }
  }

  void move(ir::KernelOp kernel) {
    kernel->moveBefore(setup_->getBody(), setup_->getBody()->end());
    for (mlir::Operation& op : *kernel.getBody()) {
      for (mlir::OpOperand& x : op.getOpOperands()) x.set(in_setup_.lookup_or(x.get(), x.get()));
    }
    for (const Value result : kernel.getResults()) in_setup_[result] = result;
  }

  /// Gives the readers that have stayed in `body` an input in place of the result.
  void hand_over(Value result, mlir::Block& body) {
    const auto has_stayed = [&](const mlir::OpOperand& use) {
      return graph_->isAncestor(use.getOwner());
    };
    if (llvm::none_of(result.getUses(), has_stayed)) return;
    inputs_.push_back({.name = fmt::format("derived{}", derived_.size()), .captured = true});
    derived_.push_back(result);
    result.replaceUsesWithIf(add_argument(body, result), has_stayed);
  }

  Value add_argument(mlir::Block& body, Value derived) {
    if (auto loop = llvm::dyn_cast<ir::LoopOp>(body.getParentOp()))
      loop.getInputsMutable().append(add_argument(*loop->getBlock(), derived));
    return in_setup_.try_emplace(body.addArgument(derived.getType(), derived.getLoc()), derived)
        .first->first;
  }

  ir::GraphOp graph_;
  std::vector<ir::Input> inputs_;
  mlir::OpBuilder builder_;
  mlir::OwningOpRef<ir::GraphOp> setup_;
  /// What stands for a value there.
  llvm::DenseMap<Value, Value> in_setup_;
  llvm::SmallVector<Value> derived_;
};

}  // namespace

mlir::OwningOpRef<ir::GraphOp> split_off_setup(ir::GraphOp graph) {
  return SetupSplitter(graph).run();
}

}  // namespace jit::passes
