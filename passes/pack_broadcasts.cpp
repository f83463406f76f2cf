#include "passes/pack_broadcasts.h"

#include "ir/index_map.h"

namespace jit::passes {
namespace {

// With fewer, the copy does not repay its launch.
constexpr std::int64_t kFewestRepeats = 4;
constexpr std::int64_t kFewestReads = 1 << 15;
constexpr std::int64_t kFewestReadsOnGpu = 1 << 19;
constexpr std::int64_t kShortestLine = 8;

/// The axis of the source that the view's last one walks, if others lie inside it in memory.
std::optional<std::int64_t> axis_to_move_last(ir::ViewOp op, std::int64_t fewest_reads) {
  const Sizes& from = ir::shape_of(op.getSource());
  const Sizes& to = ir::shape_of(op);
  if (!ir::is_broadcast(op) || !ir::is_dense(op.getSource()) ||
      to.back().constant().value_or(kShortestLine) < kShortestLine) {
    return std::nullopt;
  }
  const Size repeats = product(ir::without_axes(to, ir::indices_in(op.getIndices())));
  const Sizes& indices = op.getIndices();
  const auto axis =
      llvm::find(indices, Size::index(static_cast<int>(to.size()) - 1)) - indices.begin();
  // A copy that is larger than what the view takes could cost more than it saves.
  const bool takes_all = product(to) == repeats * product(from) && axis < std::ssize(from);
  if (!takes_all || dense_strides(from)[axis] == 1 ||
      product(to).constant().value_or(fewest_reads) < fewest_reads ||
      repeats.constant().value_or(kFewestRepeats) < kFewestRepeats) {
    return std::nullopt;
  }
  return axis;
}

}  // namespace

void pack_broadcasts(mlir::Block& body, const Options& options) {
  llvm::DenseMap<std::pair<mlir::Value, std::int64_t>, mlir::Value> copies;
  for (ir::ViewOp op : llvm::to_vector(body.getOps<ir::ViewOp>())) {
    // A matmul reads any strides, and packs its operands by itself.
    if (!llvm::all_of(op->getUsers(), llvm::IsaPred<ir::MapOp>)) continue;
    const std::optional<std::int64_t> axis =
        axis_to_move_last(op, options.for_gpu ? kFewestReadsOnGpu : kFewestReads);
    if (!axis) continue;
    const auto moved_last = [&](Sizes sizes) {
      std::rotate(sizes.begin() + *axis, sizes.begin() + *axis + 1, sizes.end());
      return sizes;
    };
    mlir::OpBuilder builder(op);
    mlir::Value& copy = copies[{op.getSource(), *axis}];
    if (!copy) {
      const Sizes shape = moved_last(ir::shape_of(op.getSource()));
      Sizes indices = identity_map(shape.size());
      std::rotate(indices.begin() + *axis, indices.end() - 1, indices.end());
      copy = ir::view(builder, op.getLoc(), op.getSource(), ir::canonical(indices, shape), shape);
      copy.getDefiningOp()->setAttr(kPacked, builder.getUnitAttr());
    }
    op.replaceAllUsesWith(
        ir::view(builder, op.getLoc(), copy, moved_last(op.getIndices()), ir::shape_of(op)));
    op.erase();
  }
}

}  // namespace jit::passes
