// Users write [batch, channels, spatial axes...], but windows and matrix products are quickest with
// the channels last. A convolution whose result goes on to other windows gives it that way, and
// the transpose back is pushed through the ops that follow until it meets its inverse.

#include <numeric>

#include <llvm/ADT/TypeSwitch.h>

#include "ir/convolution.h"
#include "ir/index_map.h"
#include "passes/passes.h"

namespace jit::passes {
namespace {

using ir::Convolution;
using mlir::Value;

/// A tensor's axes, from the outermost in memory to the innermost.
using Order = std::vector<std::int64_t>;

Order plain_order(std::size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order channels_last(std::size_t rank) {
  Order order = plain_order(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Order inverse(const Order& order) {
  Order places(order.size());
  for (const auto [place, axis] : llvm::enumerate(order)) places[axis] = std::int64_t(place);
  return places;
}

Sizes permuted(const Sizes& sizes, const Order& order) {
  Sizes result(order.size());
  std::ranges::transform(order, result.begin(), [&](std::int64_t axis) { return sizes[axis]; });
  return result;
}

Order long_axes(Order order, Value value) {
  std::erase_if(order, [&](std::int64_t axis) { return ir::shape_of(value)[axis] == 1; });
  return order;
}

bool ends_in_channels(const Order& order, Value value) {
  const Order axes = long_axes(order, value);
  return !axes.empty() && axes.back() == 1;
}

/// A view's axes follow those that they walk. Broadcast ones go just outside the innermost.
Order order_of_view(ir::ViewOp op, const Order& of_source) {
  Order order;
  for (const std::int64_t axis : of_source) {
    for (const std::int64_t own : ir::indices_in({op.getIndices()[axis]})) {
      // Axes that share a window stay together, as its adjoint goes on to merge them.
      for (const Size& index : op.getIndices()) {
        const Order together = ir::indices_in({index});
        if (!llvm::is_contained(together, own)) continue;
        for (const std::int64_t each : together) {
          if (!llvm::is_contained(order, each)) order.push_back(each);
        }
      }
    }
  }
  const std::ptrdiff_t innermost = order.empty() ? 0 : 1;
  for (const std::int64_t axis : plain_order(ir::shape_of(op).size())) {
    if (!llvm::is_contained(order, axis)) order.insert(order.end() - innermost, axis);
  }
  return order;
}

bool has_windows(ir::ViewOp op) {
  return llvm::any_of(op.getIndices(), [](auto& i) { return ir::indices_in({i}).size() > 1; });
}

/// What becomes of values, through the ops that keep a layout.
struct Fates {
  explicit Fates(mlir::Block& body) {
    is_returned.insert_range(body.back().getOperands());
    for (mlir::Operation& op : llvm::reverse(body)) {
      auto view = llvm::dyn_cast<ir::ViewOp>(op);
      if (llvm::isa<ir::ConvOp>(op) || (view && likes_channels_last(view)))
        meets_window.insert_range(op.getOperands());
      if (!llvm::isa<ir::MapOp, ir::ViewOp, ir::ReshapeOp, ir::PadOp, ir::ReduceOp>(op)) continue;
      if (meets_window.contains(op.getResult(0))) meets_window.insert_range(op.getOperands());
      if (is_returned.contains(op.getResult(0)) && !llvm::isa<ir::ReduceOp>(op))
        is_returned.insert_range(op.getOperands());
    }
  }

  /// A window, or the user's own transpose.
  static bool likes_channels_last(ir::ViewOp op) {
    const Sizes& indices = op.getIndices();
    return has_windows(op) ||
           (indices.size() > 2 &&
            indices[1] == Size::index(static_cast<int>(ir::shape_of(op).size()) - 1));
  }

  llvm::DenseSet<Value> meets_window;
  llvm::DenseSet<Value> is_returned;
};

class Chooser {
 public:
  Chooser(mlir::Block& body, bool for_gpu)
      : fates_(body), for_gpu_(for_gpu), builder_(body.getParentOp()) {}

  void visit(mlir::Operation* op) {
    op_ = op;
    builder_.setInsertionPoint(op);
    if (auto conv = llvm::dyn_cast<ir::ConvOp>(op)) return lay_out(Convolution::of(conv));
    if (const Order* order = order_among(op->getOperands())) {
      llvm::TypeSwitch<mlir::Operation*>(op)
          .Case([&](ir::ViewOp view) { note(view, order_of_view(view, *order)); })
          .Case<ir::MapOp, ir::PadOp, ir::ReduceOp, ir::ReshapeOp>(
              [&](auto known) { lay_out(known, Order(*order)); });
    } else if (auto view = llvm::dyn_cast<ir::ViewOp>(op)) {
      // The user's own data may have its channels last.
      const bool is_data = !ir::is_broadcast(view) || ir::indices_in(view.getIndices()).size() > 2;
      if (is_data && fates_.meets_window.contains(view) && has_channels_last(view))
        note(view, order_of_view(view, plain_order(view.getIndices().size())));
    }
  }

 private:
  /// A broadcast has only a guess at one.
  const Order* order_among(mlir::ValueRange operands) const {
    const Order* guess = nullptr;
    for (const Value operand : operands) {
      const auto found = orders_.find(operand);
      if (found == orders_.end()) continue;
      auto view = operand.getDefiningOp<ir::ViewOp>();
      if (!view || !ir::is_broadcast(view)) return &found->second;
      guess = &found->second;
    }
    return guess;
  }

  void note(Value value, const Order& order) {
    if (!std::ranges::is_sorted(long_axes(order, value))) orders_[value] = order;
  }

  /// With its axes in that order.
  Value transposed(Value value, const Order& order) {
    const Sizes indices = permuted(identity_map(order.size()), inverse(order));
    return ir::view(builder_, op_->getLoc(), value, indices, permuted(ir::shape_of(value), order));
  }

  /// `laid_out` is the op's result with its axes in that order.
  void replace(Value laid_out, const Order& order) {
    const Value result = transposed(laid_out, inverse(order));
    op_->getResult(0).replaceAllUsesWith(result);
    note(result, order);
  }

  bool has_channels_last(Value value) const {
    if (orders_.contains(value)) return ends_in_channels(orders_.at(value), value);
    auto view = value.getDefiningOp<ir::ViewOp>();
    return view &&
           ends_in_channels(order_of_view(view, plain_order(view.getIndices().size())), value);
  }

  /// The adjoints sum or spread over all images at once, which needs the channels last.
  void lay_out(Convolution conv) {
    const Convolution given = conv;
    const Value result = op_->getResult(0);
    conv.last_in =
        conv.last_in || conv.gives == Convolution::input || has_channels_last(op_->getOperand(0));
    conv.last_out = conv.last_out || conv.gives != Convolution::output ||
                    fates_.meets_window.contains(result) ||
                    (conv.last_in && !fates_.is_returned.contains(result));

    const std::size_t rank = ir::shape_of(result).size();
    const auto order = [&](Convolution::Part part) {
      const bool moves = conv.is_channels_last(part) != given.is_channels_last(part);
      return moves ? channels_last(rank) : plain_order(rank);
    };
    // The CPU spreads sums straight into the input's gradient, where a half type would round each.
    const DType dtype = ir::dtype_of(result);
    const bool widens = conv.gives == Convolution::input && is_half(dtype) && !for_gpu_;
    const auto operand = [&](unsigned i) {
      const Value x = transposed(op_->getOperand(i), order(conv.operand(i)));
      return ir::cast(builder_, op_->getLoc(), x, widens ? float32 : dtype);
    };
    const Value a = operand(0);
    const Value sums = conv.create(builder_, op_->getLoc(), a, operand(1));
    const Value laid_out = ir::cast(builder_, op_->getLoc(), sums, dtype);
    if (conv.gives != Convolution::weights) return replace(laid_out, order(conv.gives));
    // The optimiser has more tensors in the user's layout than in this one.
    op_->getResult(0).replaceAllUsesWith(transposed(laid_out, inverse(order(conv.gives))));
  }

  void lay_out(ir::MapOp op, const Order& order) {
    const auto operands =
        llvm::map_to_vector(op.getInputs(), [&](Value x) { return transposed(x, order); });
    const auto type =
        ir::TensorType::get(op.getContext(), ir::dtype_of(op), ir::shape_of(operands[0]));
    replace(ir::MapOp::create(builder_, op.getLoc(), type, op.getKind(), operands), order);
  }

  void lay_out(ir::PadOp op, const Order& order) {
    const Value source = transposed(op.getSource(), order);
    const Value fill = transposed(op.getFill(), order);
    replace(ir::pad(builder_, op.getLoc(), source, fill, permuted(op.getBefore(), order)), order);
  }

  void lay_out(ir::ReduceOp op, const Order& order) {
    const llvm::ArrayRef<std::int64_t> axes = op.getAxes();
    Order reduced;
    Order kept;
    for (const auto [place, axis] : llvm::enumerate(order)) {
      if (llvm::is_contained(axes, axis)) {
        reduced.push_back(std::int64_t(place));
      } else {
        kept.push_back(axis - (llvm::lower_bound(axes, axis) - axes.begin()));
      }
    }
    const Value source = transposed(op.getSource(), order);
    replace(ir::reduce(builder_, op.getLoc(), op.getKind(), source, reduced), kept);
  }

  /// Axes that hold the same elements on both sides move as a group.
  void lay_out(ir::ReshapeOp op, const Order& order) {
    struct Group {
      std::int64_t place = INT64_MAX;
      Order from{};
      Order to{};
    };
    const Sizes& from = ir::shape_of(op.getSource());
    const Sizes& to = ir::shape_of(op);
    const Order places = inverse(order);
    std::vector<Group> groups(1);
    std::int64_t next = 0;
    for (std::int64_t axis = 0; axis < std::ssize(from); ++axis) {
      Group& group = groups.back();
      group.from.push_back(axis);
      if (from[axis] != 1) group.place = std::min(group.place, places[axis]);
      const bool is_last = axis + 1 == std::ssize(from);
      const Size count = product(permuted(from, group.from));
      for (std::int64_t end = is_last ? std::ssize(to) : next; end <= std::ssize(to); ++end) {
        if (!is_last && product({to.begin() + next, to.begin() + end}) != count) continue;
        while (next < end) group.to.push_back(next++);
        if (!is_last) groups.emplace_back();
        break;
      }
    }
    llvm::sort(groups, [](const Group& a, const Group& b) {
      return std::tie(a.place, a.from) < std::tie(b.place, b.from);
    });
    Group all;
    for (const Group& group : groups) {
      llvm::append_range(all.from, group.from);
      llvm::append_range(all.to, group.to);
    }
    if (std::ranges::is_sorted(long_axes(all.to, op))) return;
    const Value source = transposed(op.getSource(), all.from);
    replace(ir::reshape(builder_, op.getLoc(), source, permuted(to, all.to)), all.to);
  }

  const Fates fates_;
  const bool for_gpu_;
  mlir::OpBuilder builder_;
  mlir::Operation* op_ = nullptr;
  /// Of the values that are not best taken in row-major order.
  llvm::DenseMap<Value, Order> orders_;
};

}  // namespace

void choose_layouts(mlir::Block& body, const Options& options) {
  if (body.getOps<ir::ConvOp>().empty() && llvm::none_of(body.getOps<ir::ViewOp>(), has_windows))
    return;
  Chooser chooser(body, options.for_gpu);
  for (mlir::Operation& op : body) chooser.visit(&op);
  for (const Pass pass :
       {remove_dead_code, simplify, eliminate_common_subexpressions, remove_dead_code}) {
    pass(body, options);
  }
}

}  // namespace jit::passes
