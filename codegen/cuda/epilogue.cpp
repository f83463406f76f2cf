#include "codegen/cuda/epilogue.h"

namespace jit::codegen::cuda {
namespace {

using Epilogue = Matmul<Size>::SimpleEpilogue;

/// If `value` is a map of this kind and `accepts` one of its two operands, the other one.
mlir::Value other_operand(mlir::Value value, MapKind kind,
                          llvm::function_ref<bool(mlir::Value)> accepts) {
  auto map = value.getDefiningOp<ir::MapOp>();
  if (!map || map.getKind() != kind) return {};
  if (accepts(map.getInputs()[1])) return map.getInputs()[0];
  return accepts(map.getInputs()[0]) ? map.getInputs()[1] : mlir::Value();
}

bool is_zero(mlir::Value value) {
  auto constant = value.getDefiningOp<ir::ConstantOp>();
  return constant && constant.getBits() == 0;
}

/// Where the bias starts, if `read` takes consecutive elements, one for each column.
std::optional<Size> bias_offset(ir::ReadOp read, const Sizes& loops, const Size& columns,
                                Buffers& buffers) {
  if (!read || read.getOrZero() || read.getPosition() || buffers.of(read.getSource()).is_number ||
      loops.empty() || loops.back() != columns) {
    return std::nullopt;
  }
  const auto at = ir::as_affine(buffers.offset(read.getSource(), read.getIndices()), loops.size());
  Sizes along_rows(loops.size(), 0);
  along_rows.back() = columns == 1 ? 0 : 1;
  return at && at->strides == along_rows ? std::optional(at->offset) : std::nullopt;
}

}  // namespace

std::optional<Epilogue> match_epilogue(ir::KernelOp kernel, const Matmul<Size>& matmul,
                                       Buffers& buffers, const Lowering& lowering) {
  const Sizes& loops = kernel.getLoops();
  const Size in_order =
      ir::offset_of(ir::canonical(identity_map(loops.size()), loops), dense_strides(loops));
  if (kernel.getNumResults() != 1 || buffers.ids.at(kernel.getResult(0)) != matmul.c ||
      kernel.getOffsets()[0] != in_order || !kernel.getOps<ir::PositionOp>().empty()) {
    return std::nullopt;
  }

  // From the stored value back to the product.
  Epilogue epilogue;
  mlir::Value value = kernel.getBody()->back().getOperand(0);
  if (const mlir::Value rest = other_operand(value, MapKind::maximum, is_zero)) {
    if (!lowering.library_has_relu) return std::nullopt;
    epilogue.relu = true;
    value = rest;
  }
  const auto is_product = [](mlir::Value x) { return x.getDefiningOp<ir::ProductOp>() != nullptr; };
  if (const mlir::Value added = other_operand(value, MapKind::add, is_product)) {
    auto read = added.getDefiningOp<ir::ReadOp>();
    const std::optional<Size> offset = bias_offset(read, loops, matmul.n, buffers);
    if (!offset || !lowering.library_adds_bias) return std::nullopt;
    epilogue.bias = buffers.ids.at(read.getSource());
    epilogue.bias_offset = *offset;
    return epilogue;
  }
  return epilogue.relu && is_product(value) ? std::optional(epilogue) : std::nullopt;
}

}  // namespace jit::codegen::cuda
