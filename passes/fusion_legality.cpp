#include "passes/fusion_legality.h"

#include "ir/band.h"
#include "ir/convolution.h"
#include "ir/index_map.h"

namespace jit::passes {
namespace {

using Anchor = Nest::Anchor;

constexpr std::string_view kReordered = "its reader takes it in another order, or only in part";

Refusal taken_by(Anchor anchor) {
  switch (anchor) {
    case Anchor::matmul: return "its reader is the epilogue of another matmul";
    case Anchor::prefix:
    case Anchor::scatter: return "its reader sweeps along an axis in order";
    default: return "its reader reduces along other axes";
  }
}

bool is_affine(const Sizes& indices, const Nest& nest) {
  return llvm::all_of(indices, [&](const Size& i) { return ir::as_affine(i, nest.loops.size()); });
}

bool is_in_order(const Nest& nest, const Element& element) {
  return product(ir::shape_of(element.tensor)) == product(nest.loops) &&
         element.offset() == ir::position_in(nest.loops);
}

Refusal admit_prefix(Nest& nest, const Element& element, ir::PrefixSumOp op) {
  if (nest.anchor != Anchor::none && nest.anchor != Anchor::prefix) return taken_by(nest.anchor);
  Sizes others = element.indices();
  const Size along = std::exchange(others[op.getAxis()], 0);
  const std::vector<std::int64_t> loop = ir::indices_in({along});
  if (loop.size() != 1 || along != Size::index(static_cast<int>(loop[0])) ||
      !is_affine(others, nest))
    return kReordered;
  const Nest fitted{nest.loops, loop, Anchor::prefix};
  if (ir::indices_in(others) != fitted.outer()) return "a broadcast would compute it many times";
  if (nest.anchor == Anchor::prefix && nest.inner != loop) return taken_by(nest.anchor);
  nest = fitted;
  return std::nullopt;
}

/// Matrices that meet one other matrix are better off as one tall product, and then a copy.
bool may_write_in_any_order(mlir::Operation* op) {
  auto matmul = llvm::dyn_cast<ir::MatmulOp>(op);
  auto shared = matmul ? matmul.getB().getDefiningOp<ir::ViewOp>() : nullptr;
  return matmul && (!shared || !ir::is_broadcast(shared) || ir::band_of(op));
}

Refusal admit_matmul(Nest& nest, const Element& element, bool for_gpu) {
  if (nest.anchor == Anchor::matmul) return taken_by(nest.anchor);
  if (nest.anchor != Anchor::none) return "a matmul fuses only with elementwise readers";
  if (!is_in_order(nest, element) &&
      (for_gpu || !may_write_in_any_order(element.tensor.getDefiningOp()) ||
       !permuted_strides(nest, element))) {
    return kReordered;
  }
  nest.anchor = Anchor::matmul;
  return std::nullopt;
}

}  // namespace

Refusal admit_rows(Nest& nest, const Element& element, ir::ReduceOp op) {
  const Sizes& shape = ir::shape_of(op.getSource());
  Sizes reduced;
  for (const std::int64_t axis : op.getAxes()) {
    if (shape[axis] != 1) reduced.push_back(shape[axis]);
  }
  // Rows and columns of a square could share loops, but one would then be read against the grain.
  const Anchor anchor = ir::reduces_rows(op) ? Anchor::row_reduction : Anchor::column_reduction;
  if (nest.anchor != Anchor::none && nest.anchor != anchor) return taken_by(nest.anchor);
  if (!is_affine({element.offset()}, nest)) return kReordered;

  Nest fitted = nest;
  const std::vector<std::int64_t> used = ir::indices_in(element.indices());
  if (nest.anchor == Anchor::none) {
    std::ranges::set_difference(nest.outer(), used, std::back_inserter(fitted.inner));
    if (fitted.inner.empty()) {
      for (const Size& size : reduced.empty() ? Sizes{1} : reduced) {
        fitted.inner.push_back(std::ssize(fitted.loops));
        fitted.loops.push_back(size);
      }
    }
    fitted.anchor = anchor;
  }
  if (used != fitted.outer() || product(fitted.extents(fitted.inner)) != product(reduced)) {
    return nest.anchor == anchor ? taken_by(anchor) : "a broadcast would compute it many times";
  }
  nest = std::move(fitted);
  return std::nullopt;
}

std::optional<Sizes> permuted_strides(const Nest& nest, const Element& element) {
  const Sizes& shape = ir::shape_of(element.tensor);
  const std::optional<ir::Affine> offset = ir::as_affine(element.offset(), nest.loops.size());
  if (!offset || offset->offset != 0 || product(shape) != product(nest.loops) ||
      is_in_order(nest, element)) {
    return std::nullopt;
  }
  // The loops as the tensor has them, and how far apart the nest has their elements.
  Sizes extents;
  Sizes apart;
  for (std::vector<std::int64_t> left = nest.outer(); !left.empty();) {
    const auto next = llvm::find_if(
        left, [&](std::int64_t loop) { return offset->strides[loop] == product(extents); });
    if (next == left.end()) return std::nullopt;
    extents.insert(extents.begin(), nest.loops[*next]);
    apart.insert(apart.begin(), dense_strides(nest.loops)[*next]);
    left.erase(next);
  }
  const std::optional<ir::Affine> position =
      ir::as_affine(ir::offset_of(ir::reshape_map(extents, shape), apart), shape.size());
  if (!position || position->strides.back() != 1) return std::nullopt;
  return position->strides;
}

Refusal admit(Nest& nest, const Element& element, bool for_gpu) {
  mlir::Operation* op = element.tensor.getDefiningOp();
  if (llvm::isa<ir::ScatterOp>(op)) return "a scatter works in memory";
  if (!llvm::isa<ir::ReduceOp, ir::PrefixSumOp, ir::MatmulOp, ir::ConvOp, ir::PositionOp>(op))
    return std::nullopt;
  if (element.use == Element::Use::padded) return "its reader pads it, or reduces it in parts";

  if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) return admit_rows(nest, element, reduce);
  if (auto prefix = llvm::dyn_cast<ir::PrefixSumOp>(op)) return admit_prefix(nest, element, prefix);
  return ir::is_contraction(op) ? admit_matmul(nest, element, for_gpu) : std::nullopt;
}

Refusal check_band(mlir::Operation* op, int kernels_band, std::span<const Element> computed) {
  const int band = ir::band_number(op);
  if (band == kernels_band) return std::nullopt;
  if (band < 0) {
    if (!llvm::isa<ir::ReduceOp, ir::PrefixSumOp, ir::MatmulOp, ir::ConvOp>(op)) return {};
    return "its reader runs on one band of rows at a time";
  }
  const auto is_view = [](const Element& element) {
    return llvm::isa<ir::ViewOp, ir::ReshapeOp>(element.tensor.getDefiningOp());
  };
  if (llvm::isa<ir::MatmulOp>(op) && computed.size() == 1 && is_view(computed[0]))
    return std::nullopt;
  return "it is made one band of rows at a time";
}

bool can_store(const Nest& nest, const Element& element) {
  if (element.use != Element::Use::exact || nest.anchor == Anchor::scatter) return false;
  if (nest.inner.empty()) return is_in_order(nest, element);

  // Once an element or once a row, in any order.
  const std::optional<ir::Affine> offset = ir::as_affine(element.offset(), nest.loops.size());
  const std::vector<std::int64_t> used = ir::indices_in({element.offset()});
  return offset && offset->offset == 0 &&
         (used == nest.outer() || used == Nest{nest.loops}.outer()) &&
         product(ir::shape_of(element.tensor)) == product(nest.extents(used));
}

std::pair<Nest, Element> nest_for(mlir::Value tensor) {
  Nest nest{ir::shape_of(tensor)};
  Element element = Element::own(tensor);
  if (auto scatter = tensor.getDefiningOp<ir::ScatterOp>()) {
    nest = {ir::shape_of(scatter.getUpdates()), {scatter.getAxis()}, Anchor::scatter};
    element.at = Element::own(scatter.getUpdates()).at;
  } else if (auto prefix = tensor.getDefiningOp<ir::PrefixSumOp>()) {
    nest = {nest.loops, {prefix.getAxis()}, Anchor::prefix};
  } else if (auto reshape = tensor.getDefiningOp<ir::ReshapeOp>()) {
    // The finer loops suit more: rows that have been flattened can still be told apart.
    const Sizes& finer = ir::shape_of(reshape.getSource());
    if (finer.size() > nest.loops.size() && product(finer) == product(nest.loops))
      return {Nest{finer}, Element::of(tensor, ir::reshape_map(nest.loops, finer))};
  } else {
    admit(nest, element, false);
  }
  return {nest, element};
}

}  // namespace jit::passes
