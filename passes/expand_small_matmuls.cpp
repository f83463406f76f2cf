#include "ir/band.h"
#include "ir/index_map.h"
#include "passes/passes.h"

namespace jit::passes {
namespace {

constexpr std::int64_t kMostProducts = 512;
constexpr std::int64_t kFewestMatrices = 64;

bool is_many_and_small(ir::MatmulOp op) {
  const Sizes& shape = ir::shape_of(op);
  const Size& k = ir::shape_of(op.getA()).back();
  const std::optional<std::int64_t> products = (shape.end()[-2] * shape.back() * k).constant();
  const Size matrices = product(Sizes(shape.begin(), shape.end() - 2));
  return products && *products > 0 && *products <= kMostProducts && shape.size() < kMaxRank &&
         matrices.constant().value_or(kFewestMatrices) >= kFewestMatrices;
}

/// Over [batch..., m, k, n].
mlir::Value sum_of_products(ir::MatmulOp op) {
  mlir::OpBuilder builder(op);
  Sizes shape = ir::shape_of(op.getA());
  shape.push_back(ir::shape_of(op).back());
  const std::int64_t k = std::ssize(shape) - 2;
  const auto spread = [&](mlir::Value x, std::int64_t lacking) {
    const Sizes indices = ir::without_axes(identity_map(shape.size()), {lacking});
    return ir::view(builder, op.getLoc(), x, ir::canonical(indices, shape), shape);
  };
  const mlir::Value products = ir::map(builder, op.getLoc(), MapKind::multiply,
                                       {spread(op.getA(), k + 1), spread(op.getB(), k - 1)});
  return ir::reduce(builder, op.getLoc(), MapKind::add, products, {k});
}

}  // namespace

void expand_small_matmuls(mlir::Block& body, const Options& options) {
  if (options.for_gpu || !options.fuse) return;
  for (ir::MatmulOp op : llvm::make_early_inc_range(body.getOps<ir::MatmulOp>())) {
    if (is_half(ir::dtype_of(op)) || ir::band_of(op) || !is_many_and_small(op)) continue;
    op.replaceAllUsesWith(sum_of_products(op));
    op.erase();
  }
}

}  // namespace jit::passes
