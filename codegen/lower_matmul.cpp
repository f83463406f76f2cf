#include "codegen/lower_matmul.h"

#include "codegen/in_place.h"
#include "codegen/lower_convolution.h"
#include "ir/band.h"
#include "ir/matrix_layout.h"

namespace jit::codegen {
namespace {

using ir::MatrixLayout;

void merge_batch_axes(MatrixLayout& a, MatrixLayout& b, MatrixLayout& c) {
  for (std::size_t axis = a.batch.size(); axis-- > 1;) {
    const auto crosses_evenly = [&](const MatrixLayout& x) {
      return x.batch_strides[axis - 1] == x.batch_strides[axis] * x.batch[axis];
    };
    if (!crosses_evenly(a) || !crosses_evenly(b) || !crosses_evenly(c)) continue;
    for (MatrixLayout* x : {&a, &b, &c}) {
      x->batch[axis] = x->batch[axis] * x->batch[axis - 1];
      x->batch.erase(x->batch.begin() + static_cast<std::ptrdiff_t>(axis) - 1);
      x->batch_strides.erase(x->batch_strides.begin() + static_cast<std::ptrdiff_t>(axis) - 1);
    }
  }
}

/// The matrices of the last batch axis as one, if they lie so.
std::optional<MatrixLayout> stacked(const MatrixLayout& x) {
  MatrixLayout tall = x;
  if (x.rows == 1) tall.row_stride = x.batch_strides.back();
  tall.rows = x.rows * x.batch.back();
  tall.batch.pop_back();
  tall.batch_strides.pop_back();
  return x.batch_strides.back() == tall.row_stride * x.rows ? std::optional(tall) : std::nullopt;
}

/// A batch of matrices times one matrix is one tall product.
void merge_batch_into_rows(MatrixLayout& a, MatrixLayout& b, MatrixLayout& c) {
  if (a.batch.empty() || b.batch_strides.back() != 0) return;
  const std::optional<MatrixLayout> tall_a = stacked(a);
  const std::optional<MatrixLayout> tall_c = stacked(c);
  if (!tall_a || !tall_c || (a.suits_blas() && !tall_a->suits_blas())) return;
  a = *tall_a;
  c = *tall_c;
  b.batch.pop_back();
  b.batch_strides.pop_back();
}

int place_product(mlir::Value op, Buffers& buffers) {
  auto kernel = llvm::cast<ir::KernelOp>(op.getParentBlock()->getParentOp());
  const auto fits = [&](mlir::Value x) {
    return itemsize(ir::dtype_of(x)) == itemsize(ir::dtype_of(op));
  };
  const auto result = llvm::find_if(kernel.getResults(), fits);
  if (result != kernel.getResults().end() && !sets_product_aside(kernel))
    return buffers.ids.at(*result);
  return buffers.add(ir::dtype_of(op), kernel.getLoops());
}

}  // namespace

Matmul<Size> lower_matmul(ir::ProductOp op, Buffers& buffers) {
  const Sizes& loops = op.getLoops();
  const std::size_t m = loops.size() - 3;
  const auto offset = [&](mlir::Value tensor, const Sizes& indices) {
    return ir::as_affine(buffers.offset(tensor, indices), loops.size()).value();
  };
  MatrixLayout a(offset(op.getA(), op.getAAt()), loops, m, m + 2);
  MatrixLayout b(offset(op.getB(), op.getBAt()), loops, m + 2, m + 1);
  const Sizes in_order = dense_strides({loops.begin(), loops.end() - 1});
  MatrixLayout c({0, op.getStridesAttr() ? op.getStrides() : in_order}, loops, m, m + 1);
  merge_batch_axes(a, b, c);
  // A band's rows must stay those of one loop.
  if (!ir::band_of(op->getParentOp())) merge_batch_into_rows(a, b, c);

  const auto operand = [&](mlir::Value tensor, const MatrixLayout& x) -> Matmul<Size>::Operand {
    return {buffers.ids.at(tensor), x.start, x.row_stride, x.column_stride, x.batch_strides};
  };
  return {.dtype = ir::dtype_of(op),
          .batch = a.batch,
          .m = a.rows,
          .n = b.columns,
          .k = a.columns,
          .a = operand(op.getA(), a),
          .b = operand(op.getB(), b),
          .c = place_product(op, buffers),
          .c_row_stride = c.row_stride,
          .c_batch_strides = c.batch_strides};
}

Matmul<Size> lower_matmul(ir::ConvOp op, Buffers& buffers) {
  return lower_convolution(op, buffers, place_product(op, buffers));
}

Size flops_of(const Matmul<Size>& matmul) {
  return product(matmul.batch) * matmul.m * matmul.n * matmul.k * 2;
}

Size bytes_of(const Matmul<Size>& matmul) {
  const auto matrices = [&](const Matmul<Size>::Operand& x) {
    Size count = 1;
    for (const auto& [size, stride] : llvm::zip(matmul.batch, x.batch_strides)) {
      if (stride != 0) count = count * size;
    }
    return count;
  };
  return (matrices(matmul.a) * matmul.m + matrices(matmul.b) * matmul.n) * matmul.k *
         static_cast<std::int64_t>(itemsize(matmul.dtype));
}

}  // namespace jit::codegen
