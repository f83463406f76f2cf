#include "passes/element.h"

#include "ir/index_map.h"
#include "ir/matrix_layout.h"
#include "passes/pack_broadcasts.h"

namespace jit::passes {
namespace {

using Use = Element::Use;

// Reshapes between transposes nest their quotients exponentially.
constexpr int kMaxIndexFactors = 96;

int count_index_factors(const Size& size) {
  int count = 0;
  for (const Size::Term& term : size.terms()) {
    for (const auto& [variable, operands] : term.factors) {
      int inside = 0;
      for (const Size& operand : operands) inside += count_index_factors(operand);
      if (inside > 0 || variable.kind == Size::Variable::Kind::index) count += inside + 1;
    }
  }
  return count;
}

Sizes compose_within(const Sizes& outer, const Sizes& inner, const Sizes& loops) {
  Sizes composed = ir::compose(outer, inner);
  for (Size& index : composed) index = ir::simplify_within(index, loops);
  return composed;
}

Element source_of_pad(ir::PadOp op, const Element& element) {
  Sizes indices;
  for (const auto& [index, before] : llvm::zip(element.indices(), op.getBefore()))
    indices.push_back(index - before);
  return Element::of(op.getSource(), indices, Use::padded);
}

bool is_in_range(const Element& element, const Sizes& loops) {
  return llvm::all_of_zip(
      element.indices(), ir::shape_of(element.tensor),
      [&](auto& index, auto& size) { return ir::stays_within(index, size, loops); });
}

/// The farthest tensor behind a matmul's operand that it can read by strides.
Element matrix(mlir::Value operand, const Sizes& loops, std::size_t rows, std::size_t columns,
               bool for_gpu) {
  Sizes indices = identity_map(loops.size() - 3);
  for (const std::size_t loop : {rows, columns})
    indices.push_back(Size::index(static_cast<int>(loop)));
  const auto is_readable = [&](const Element& element) {
    const std::optional<Sizes> strides = ir::known_strides(element.tensor);
    if (!strides) {
      const auto is_affine = [&](const Size& index) { return ir::as_affine(index, loops.size()); };
      return !for_gpu && llvm::all_of(element.indices(), is_affine);
    }
    const std::optional<ir::Affine> offset =
        ir::as_affine(ir::offset_of(element.indices(), *strides), loops.size());
    return offset && (!for_gpu || ir::MatrixLayout(*offset, loops, rows, columns).suits_blas());
  };

  Element farthest = Element::of(operand, ir::canonical(indices, loops), Use::in_memory);
  const mlir::Value end = farthest.behind_views(loops).tensor;
  for (Element next = farthest; next.tensor != end;) {
    next = next.behind_view(loops).value();
    if (is_readable(next)) farthest = next;
  }
  return farthest;
}

Element in_memory(mlir::Value tensor) { return Element::of(tensor, {}, Use::in_memory); }

/// The farthest tensor behind an operand that has the same elements in the same order.
Element dense_alias(mlir::Value operand) {
  const Sizes& loops = ir::shape_of(operand);
  Element farthest = Element::own(operand);
  const mlir::Value end = farthest.behind_views(loops).tensor;
  for (Element next = farthest; next.tensor != end;) {
    next = next.behind_view(loops).value();
    if (ir::is_dense(next.tensor) && product(ir::shape_of(next.tensor)) == product(loops) &&
        next.offset() == ir::position_in(loops)) {
      farthest = next;
    }
  }
  return {farthest.tensor, Element::own(farthest.tensor).at, Use::in_memory};
}

}  // namespace

std::vector<std::int64_t> Nest::outer() const {
  std::vector<std::int64_t> found;
  for (std::int64_t loop = 0; loop < std::ssize(loops); ++loop) {
    if (loops[loop] != 1 && !llvm::is_contained(inner, loop)) found.push_back(loop);
  }
  return found;
}

Sizes Nest::extents(llvm::ArrayRef<std::int64_t> some) const {
  Sizes sizes;
  for (const std::int64_t loop : some) sizes.push_back(loops[loop]);
  return sizes;
}

Element Element::of(mlir::Value tensor, const Sizes& indices, Use use) {
  return {tensor, ir::SizesAttr::get(tensor.getContext(), indices), use};
}

Element Element::own(mlir::Value tensor) {
  const Sizes& shape = ir::shape_of(tensor);
  return of(tensor, ir::canonical(identity_map(shape.size()), shape));
}

Size Element::offset() const {
  return ir::offset_of(indices(), dense_strides(ir::shape_of(tensor)));
}

std::optional<Element> Element::behind_view(const Sizes& loops) const {
  if (auto view = tensor.getDefiningOp<ir::ViewOp>())
    return of(view.getSource(), ir::compose(view.getIndices(), indices()), use);
  if (auto reshape = tensor.getDefiningOp<ir::ReshapeOp>()) {
    const Sizes map = ir::reshape_map(ir::shape_of(reshape.getSource()), ir::shape_of(tensor));
    return of(reshape.getSource(), compose_within(map, indices(), loops), use);
  }
  return std::nullopt;
}

Element Element::behind_views(const Sizes& loops) const {
  Element element = *this;
  while (const std::optional<Element> next = element.behind_view(loops)) {
    if (element.tensor.getDefiningOp()->hasAttr(kPacked)) break;
    int factors = 0;
    for (const Size& index : next->indices()) factors += count_index_factors(index);
    if (factors > kMaxIndexFactors) break;
    element = *next;
  }
  return element;
}

Element source_of_reduction(ir::ReduceOp op, const Element& element, const Nest& nest) {
  Sizes reduced;
  for (const std::int64_t axis : op.getAxes())
    reduced.push_back(ir::shape_of(op.getSource())[axis]);
  Sizes inner;
  for (const std::int64_t loop : nest.inner) inner.push_back(Size::index(static_cast<int>(loop)));

  const Sizes along = ir::compose(ir::reshape_map(reduced, nest.extents(nest.inner)), inner);
  Sizes indices = element.indices();
  for (const auto& [axis, index] : llvm::zip(op.getAxes(), along))
    indices.insert(indices.begin() + axis, index);
  return Element::of(op.getSource(), indices);
}

Sizes loops_of(ir::MatmulOp op) {
  Sizes loops = op.getType().getShape();
  loops.push_back(ir::shape_of(op.getA()).back());
  return loops;
}

llvm::SmallVector<Element, 3> operands_of(const Element& element, const Nest& nest, bool for_gpu) {
  mlir::Operation* op = element.tensor.getDefiningOp();
  llvm::SmallVector<Element, 3> operands;
  for (const mlir::Value operand : op->getOperands())
    operands.push_back({operand, element.at, element.use});

  if (const std::optional<Element> source = element.behind_view(nest.loops)) {
    operands[0] = *source;
  } else if (auto pad = llvm::dyn_cast<ir::PadOp>(op)) {
    operands[0] = source_of_pad(pad, element);
  } else if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) {
    operands[0] = source_of_reduction(reduce, element, nest);
  } else if (llvm::isa<ir::GatherOp, ir::ScatterOp>(op)) {
    operands[0] = in_memory(op->getOperand(0));
  } else if (auto conv = llvm::dyn_cast<ir::ConvOp>(op)) {
    operands = {dense_alias(conv.getA()), dense_alias(conv.getB())};
  } else if (auto matmul = llvm::dyn_cast<ir::MatmulOp>(op)) {
    const Sizes loops = loops_of(matmul);
    const std::size_t m = loops.size() - 3;
    operands = {matrix(matmul.getA(), loops, m, m + 2, for_gpu),
                matrix(matmul.getB(), loops, m + 2, m + 1, for_gpu)};
  }
  for (Element& operand : operands) {
    if (operand.use == Use::in_memory) continue;
    operand = operand.behind_views(nest.loops);
    if (operand.use == Use::padded && is_in_range(operand, nest.loops)) operand.use = Use::exact;
  }
  return operands;
}

}  // namespace jit::passes
