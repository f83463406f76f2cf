#include "ir/band.h"
#include "ir/index_map.h"
#include "passes/passes.h"

namespace jit::passes {
namespace {

using mlir::Value;

struct Appetite {
  /// So many rows occupy the device by themselves.
  std::int64_t rows;
  /// The length of a part.
  std::int64_t part;
};

// Columns are taken a vector or a warp at a time, so it takes more of them, and shorter parts do.
constexpr Appetite kCpuRows{16, 16384};
constexpr Appetite kCpuColumns{2048, 512};
constexpr Appetite kGpuRows{256, 16384};
constexpr Appetite kGpuColumns{8192, 256};
// Fewer parts do not repay a launch. Where the result is broadcast back over the row, as in a
// softmax, splitting costs a launch for each stage and for the rest of the kernel.
constexpr std::int64_t kFewestParts = 4;
constexpr std::int64_t kFewestPartsIfBroadcast = 8;
// Columns whose result is broadcast back, as in a batch norm, are walked several times by few
// threads. From this size on they are cut into that many parts, even if these are short.
constexpr std::int64_t kManyElements = 1 << 16;
constexpr std::int64_t kShortestPart = 32;
// A batch of so many columns each is taken to occupy the CPU.
constexpr std::int64_t kWideBatchColumns = 256;

/// The values that, after some elementwise ops, are broadcast into what is not just reduced again.
llvm::DenseSet<Value> find_broadcast(mlir::Block& body) {
  llvm::DenseSet<Value> kept_whole;
  llvm::DenseSet<Value> found;
  for (mlir::Operation& op : llvm::reverse(body)) {
    if (!llvm::isa<ir::MapOp, ir::ViewOp, ir::ReshapeOp>(op)) {
      if (!llvm::isa<ir::ReduceOp>(op)) kept_whole.insert_range(op.getOperands());
      continue;
    }
    if (!kept_whole.contains(op.getResult(0))) continue;
    kept_whole.insert_range(op.getOperands());
    auto view = llvm::dyn_cast<ir::ViewOp>(op);
    if ((view && ir::is_broadcast(view)) || found.contains(op.getResult(0)))
      found.insert_range(op.getOperands());
  }
  return found;
}

/// The values in which any axes can be merged at no cost, since no view lies behind them.
llvm::DenseSet<Value> find_flat(mlir::Block& body) {
  llvm::DenseSet<Value> flat;
  flat.insert_range(llvm::make_filter_range(body.getArguments(), ir::is_dense));
  const auto is_flat = [&](Value value) { return flat.contains(value); };
  for (mlir::Operation& op : body) {
    auto view = llvm::dyn_cast<ir::ViewOp>(op);
    if (llvm::isa<ir::LoopOp, ir::CollectiveOp>(op)) flat.insert_range(op.getResults());
    if (llvm::isa<ir::ConstantOp, ir::ReduceOp, ir::MatmulOp, ir::ConvOp, ir::PrefixSumOp,
                  ir::ScatterOp>(op) ||
        (llvm::isa<ir::MapOp, ir::ReshapeOp>(op) && llvm::all_of(op.getOperands(), is_flat)) ||
        (view && ir::indices_in(view.getIndices()).empty())) {
      flat.insert(op.getResult(0));
    }
  }
  return flat;
}

/// For the values that come from a transpose, the axis along which they lie in memory.
llvm::DenseMap<Value, std::int64_t> find_grain(mlir::Block& body) {
  llvm::DenseMap<Value, std::int64_t> grain;
  for (mlir::Operation& op : body) {
    if (auto view = llvm::dyn_cast<ir::ViewOp>(op); view && !ir::is_broadcast(view)) {
      const Sizes& indices = view.getIndices();
      if (indices.empty()) continue;
      const Size& along = indices[grain.lookup_or(view.getSource(), std::ssize(indices) - 1)];
      const std::vector<std::int64_t> axes = ir::indices_in({along});
      if (axes.size() == 1 && axes[0] + 1 < std::ssize(ir::shape_of(view))) grain[view] = axes[0];
    } else if (auto map = llvm::dyn_cast<ir::MapOp>(op)) {
      for (const Value operand : map.getInputs()) {
        if (grain.contains(operand)) grain.try_emplace(map, grain.lookup(operand));
      }
    }
  }
  return grain;
}

/// The product of the sizes that do not vary.
std::int64_t static_part(const Sizes& shape) {
  Sizes known = shape;
  llvm::erase_if(known, [](const Size& size) { return !size.constant(); });
  return product(known).constant().value();
}

/// A reduction or a prefix sum, as far as splitting it goes.
struct Work {
  Size rows;
  Size length;
  /// Of those two, the factors that do not vary.
  std::int64_t static_rows;
  std::int64_t static_length;
  bool is_along_rows;
  bool is_whole_tensor;
  bool is_broadcast;
};

Appetite appetite_for(const Work& work, bool for_gpu) {
  if (work.is_along_rows) return for_gpu ? kGpuRows : kCpuRows;
  Appetite appetite = for_gpu ? kGpuColumns : kCpuColumns;
  if (work.is_broadcast && work.length.constant() && work.rows.constant() &&
      work.static_rows * work.static_length >= kManyElements) {
    appetite.part =
        std::clamp(work.static_length / kFewestPartsIfBroadcast, kShortestPart, appetite.part);
  }
  return appetite;
}

bool should_split(const Work& work, bool for_gpu) {
  const auto [rows, part] = appetite_for(work, for_gpu);
  if (work.static_rows >= rows || (work.is_along_rows && !work.rows.constant())) return false;
  if (const std::optional<std::int64_t> length = work.length.constant())
    return *length >= part * (work.is_broadcast ? kFewestPartsIfBroadcast : kFewestParts);

  // A length that varies is taken to be long where a missed split would leave most of the device
  // idle, which costs more than needless launches do.
  if (work.is_whole_tensor || work.static_length >= part) return true;
  if (work.is_along_rows) return work.rows == 1 && !work.is_broadcast;
  const bool is_wide_batch = !work.rows.constant() && work.static_rows >= kWideBatchColumns;
  return (!work.is_broadcast && !is_wide_batch) || for_gpu;
}

class Splitter {
 public:
  explicit Splitter(mlir::Operation* op) : builder_(op), location_(op->getLoc()) {}

  /// Cuts the innermost axis that makes a part full. Axes outside it are left to the second stage.
  Value split(ir::ReduceOp op, std::int64_t part, bool is_flat) {
    Value source = op.getSource();
    Sizes shape = ir::shape_of(source);
    llvm::ArrayRef<std::int64_t> axes = op.getAxes();
    // An axis that varies may be short, and would then make poor parts by itself.
    for (; is_flat && axes.size() > 1 && axes.end()[-2] + 1 == axes.back();
         axes = axes.drop_back()) {
      shape[axes.back() - 1] = shape[axes.back() - 1] * shape[axes.back()];
      shape.erase(shape.begin() + axes.back());
    }
    if (axes != op.getAxes()) source = ir::reshape(builder_, location_, source, shape);

    std::size_t cut = axes.size() - 1;
    for (; cut > 0 && shape[axes[cut]].constant().value_or(part) < part; --cut)
      part /= *shape[axes[cut]].constant();

    const Scalar identity = identity_of(op.getKind(), ir::dtype_of(op));
    const Value parts = in_parts(source, axes[cut], part, identity);
    const auto within =
        llvm::map_to_vector(axes.drop_front(cut), [](auto axis) { return axis + 1; });
    return reduce(op.getKind(), first_stage(op.getKind(), parts, within), axes.take_front(cut + 1));
  }

  /// Each part's running sum starts from the total of the parts before it.
  Value split(ir::PrefixSumOp op, std::int64_t part) {
    const int axis = static_cast<int>(op.getAxis());
    const Scalar zero(ir::dtype_of(op), 0);
    const Value parts = in_parts(op.getSource(), axis, part, zero);
    const Value totals = prefix_sum(first_stage(MapKind::add, parts, {axis + 1}), axis);
    const Value starts = pad(totals, axis, 1, ir::shape_of(totals)[axis], zero);

    const Sizes& shape = ir::shape_of(parts);
    const Sizes outer = ir::without_axes(identity_map(shape.size()), {axis + 1});
    const Value sums =
        ir::map(builder_, location_, MapKind::add,
                {ir::view(builder_, location_, starts, ir::canonical(outer, shape), shape),
                 prefix_sum(parts, axis + 1)});
    Sizes joined = ir::shape_of(op);
    joined[axis] = shape[axis] * shape[axis + 1];
    return ir::view(builder_, location_, ir::reshape(builder_, location_, sums, joined),
                    identity_map(joined.size()), ir::shape_of(op));
  }

 private:
  /// Turns `axis` into two: the parts, and the elements of one.
  Value in_parts(Value x, std::int64_t axis, std::int64_t part, Scalar identity) {
    Sizes shape = ir::shape_of(x);
    const Size length = shape[axis];
    // Parts that come out even need no bounds, so a somewhat shorter one may be better.
    for (std::int64_t even = part; length.constant() && even > part / 2; --even) {
      if (*length.constant() % even != 0 || (even % 16 != 0 && even > 256)) continue;
      part = even;
      break;
    }
    shape[axis] = min(length, part);
    shape.insert(shape.begin() + axis, ceil_div(length, part));
    const Size padded = shape[axis] * shape[axis + 1];
    if (padded != length) x = pad(x, axis, 0, padded, identity);
    return ir::reshape(builder_, location_, x, shape);
  }

  Value pad(Value x, std::int64_t axis, std::int64_t start, const Size& length, Scalar fill) {
    Sizes shape = ir::shape_of(x);
    Sizes before(shape.size(), 0);
    shape[axis] = length;
    before[axis] = start;
    return ir::pad(builder_, location_, x, ir::constant(builder_, location_, fill, shape), before);
  }

  Value reduce(MapKind kind, Value x, llvm::ArrayRef<std::int64_t> axes) {
    return ir::reduce(builder_, location_, kind, x, axes);
  }

  Value first_stage(MapKind kind, Value parts, llvm::ArrayRef<std::int64_t> axes) {
    const Value results = reduce(kind, parts, axes);
    results.getDefiningOp()->setAttr(kFirstStage, builder_.getUnitAttr());
    return results;
  }

  Value prefix_sum(Value x, int axis) {
    return ir::PrefixSumOp::create(builder_, location_, x.getType(), x, axis);
  }

  mlir::OpBuilder builder_;
  mlir::Location location_;
};

}  // namespace

void split_reductions(mlir::Block& body, const Options& options) {
  const llvm::DenseSet<Value> broadcast = find_broadcast(body);
  const llvm::DenseSet<Value> flat = find_flat(body);
  const llvm::DenseMap<Value, std::int64_t> grain = find_grain(body);
  for (mlir::Operation& op : body) {
    auto reduce = llvm::dyn_cast<ir::ReduceOp>(op);
    // One core adds up a row about as fast as memory delivers it.
    auto prefix = options.for_gpu ? llvm::dyn_cast<ir::PrefixSumOp>(op) : nullptr;
    if ((!reduce && !prefix) || ir::band_of(&op)) continue;
    const Sizes& shape = ir::shape_of(op.getOperand(0));
    if (shape.size() == kMaxRank) continue;

    const std::vector<std::int64_t> axes =
        reduce ? reduce.getAxes().vec() : std::vector<std::int64_t>{prefix.getAxis()};
    const Size rows = product(ir::without_axes(shape, axes));
    Sizes reduced(axes.size());
    std::ranges::transform(axes, reduced.begin(), [&](std::int64_t axis) { return shape[axis]; });
    const auto along = grain.find(op.getOperand(0));
    const bool is_against_grain = along != grain.end() && !llvm::is_contained(axes, along->second);
    const Work work{.rows = rows,
                    .length = long_division(product(shape), rows).first,
                    .static_rows = static_part(ir::without_axes(shape, axes)),
                    .static_length = static_part(reduced),
                    .is_along_rows = reduce ? ir::reduces_rows(reduce) && !is_against_grain
                                            : prefix.getAxis() + 1 == shape.size(),
                    .is_whole_tensor = axes.size() == shape.size(),
                    .is_broadcast = reduce && broadcast.contains(reduce)};
    if (!should_split(work, options.for_gpu)) continue;

    Splitter splitter(&op);
    const std::int64_t part = appetite_for(work, options.for_gpu).part;
    op.getResult(0).replaceAllUsesWith(
        reduce ? splitter.split(reduce, part, flat.contains(reduce.getSource()))
               : splitter.split(prefix, part));
  }
  remove_dead_code(body, options);  // only now, since the sets name values by their addresses
}

}  // namespace jit::passes
