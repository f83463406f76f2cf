#include "passes/fixed_values.h"

#include "ir/band.h"

namespace jit::passes {
namespace {

using mlir::Value;

// A table of this size may be kept, whatever it is made from.
constexpr std::int64_t kSmallBytes = 64 << 10;
// Half types may be widened. Weights that were quantised to save memory stay so.
constexpr std::int64_t kMostGrowth = 2;

std::optional<std::int64_t> bytes_of(Value value) {
  const auto each = static_cast<std::int64_t>(itemsize(ir::dtype_of(value)));
  const std::optional<std::int64_t> elements = product(ir::shape_of(value)).constant();
  return elements ? std::optional(std::min(*elements, INT64_MAX / each) * each) : std::nullopt;
}

bool has_symbols(const Sizes& sizes) {
  return llvm::any_of(sizes, [](const Size& size) {
    return llvm::any_of(size.variables(), [](Size::Variable variable) {
      return variable.kind == Size::Variable::Kind::symbol;
    });
  });
}

/// Whether it has no effect but its results, and these follow from its operands alone. A bad index
/// is an error of each call.
bool is_repeatable(mlir::Operation* op) {
  if (llvm::isa<ir::PositionOp, ir::ScatterOp, ir::UpdateOp, ir::LoopOp, ir::CollectiveOp>(op))
    return false;
  if (ir::band_of(op)) return false;  // which runs as a whole
  const auto is_symbolic = [&](mlir::StringAttr name) {
    const auto sizes = op->getAttrOfType<ir::SizesAttr>(name);
    return sizes && has_symbols(sizes.getSizes());
  };
  if (llvm::any_of(op->getName().getAttributeNames(), is_symbolic) ||
      llvm::any_of(op->getResults(), [](Value x) { return has_symbols(ir::shape_of(x)); })) {
    return false;
  }
  auto kernel = llvm::dyn_cast<ir::KernelOp>(op);
  return !kernel || llvm::all_of(llvm::make_pointer_range(*kernel.getBody()), is_repeatable);
}

/// Whether an output, a carry or a scatter's result takes over its memory.
bool is_given_away(mlir::OpOperand& use) {
  mlir::Operation* user = use.getOwner();
  if (auto loop = llvm::dyn_cast<ir::LoopOp>(user)) return loop.isCarry(use.getOperandNumber());
  return llvm::isa<ir::YieldOp>(user) ||
         (llvm::isa<ir::ScatterOp, ir::UpdateOp>(user) && use.getOperandNumber() == 0);
}

}  // namespace

llvm::SmallSetVector<Value, 4> tensors_read_by(mlir::Operation& op) {
  llvm::SmallSetVector<Value, 4> tensors;
  tensors.insert_range(op.getOperands());
  if (auto kernel = llvm::dyn_cast<ir::KernelOp>(op)) {
    for (mlir::Operation& inner : *kernel.getBody()) {
      tensors.insert_range(llvm::make_filter_range(
          inner.getOperands(), [&](Value x) { return x.getParentBlock() != kernel.getBody(); }));
    }
  }
  return tensors;
}

FixedValues::FixedValues(mlir::Block& body) {
  for (const Value input : body.getArguments()) {
    if (ir::input_of(input).value().captured && bytes_of(input))
      captured_bytes_[input] = *bytes_of(input);
  }
  for (mlir::Operation& op : body.without_terminator()) add(op);

  // What leads only to outputs is left alone: those need a launch in any case.
  llvm::DenseSet<Value> serving;
  for (mlir::Operation& op : llvm::reverse(body.without_terminator())) {
    const auto serves = [&](Value x) {
      return serving.contains(x) || !captured_bytes_.contains(x);
    };
    if (llvm::none_of(op.getResults(), serves)) continue;
    for (const Value tensor : tensors_read_by(op)) {
      if (captured_bytes_.contains(tensor)) serving.insert(tensor);
    }
  }
  for (const Value value : serving) {
    if (is_compact(value) && llvm::none_of(value.getUses(), is_given_away)) keepable_.insert(value);
  }
}

void FixedValues::add(mlir::Operation& op) {
  const bool may_concatenate = llvm::isa<ir::PadOp, ir::KernelOp>(op);
  std::int64_t bytes = 0;
  for (const Value tensor : tensors_read_by(op)) {
    const auto found = captured_bytes_.find(tensor);
    if (found == captured_bytes_.end()) return;
    bytes = may_concatenate ? checked_add(bytes, found->second) : std::max(bytes, found->second);
  }
  if (!is_repeatable(&op)) return;
  for (const Value result : op.getResults())
    captured_bytes_[result] = std::min(bytes, bytes_of(result).value());
}

bool FixedValues::is_compact(Value value) const {
  const std::int64_t bytes = bytes_of(value).value();
  return bytes > 0 && (bytes <= kSmallBytes || bytes / kMostGrowth <= captured_bytes_.at(value));
}

}  // namespace jit::passes
