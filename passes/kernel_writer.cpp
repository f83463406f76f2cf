#include "passes/kernel_writer.h"

#include <llvm/ADT/TypeSwitch.h>

#include "ir/band.h"
#include "ir/convolution.h"
#include "ir/index_map.h"
#include "passes/fusion_legality.h"

namespace jit::passes {
namespace {

using mlir::Value;
using Use = Element::Use;

class KernelWriter {
 public:
  KernelWriter(mlir::OpBuilder builder, const Nest& nest, const Options& options, Stored& stored)
      : builder_(builder), nest_(nest), options_(options), stored_(stored) {}

  void write(const Group& group) {
    llvm::SmallVector<mlir::Type> types;
    llvm::SmallVector<llvm::StringRef> reasons;
    Sizes offsets;
    for (const auto& [element, reason] : group.stores) {
      types.push_back(element.tensor.getType());
      reasons.emplace_back(reason);
      offsets.push_back(element.offset());
    }
    const mlir::Location location = group.stores.back().element.tensor.getLoc();
    auto kernel = ir::KernelOp::create(builder_, location, types, nest_.loops, nest_.inner, offsets,
                                       builder_.getStrArrayAttr(reasons));
    builder_.createBlock(&kernel.getRegion());

    for (const Element& element : group.computed) {
      location_ = element.tensor.getLoc();
      if (const auto band = ir::band_of(element.tensor.getDefiningOp()))
        ir::set_band(kernel, *band);
      const Value value = compute(element);
      values_[element.key()] = value;
    }
    const auto elements = llvm::map_to_vector(
        group.stores, [&](const Group::Store& store) { return values_.at(store.element.key()); });
    ir::YieldOp::create(builder_, location, elements);
    for (const auto& [store, result] : llvm::zip(group.stores, kernel.getResults()))
      stored_[store.element.tensor] = result;
  }

 private:
  template <class Op, class... Arguments>
  Value create(const Element& element, const Arguments&... arguments) {
    const auto type = ir::TensorType::get(builder_.getContext(), ir::dtype_of(element.tensor), {});
    return Op::create(builder_, location_, type, arguments...);
  }

  Value compute(const Element& element) {
    mlir::Operation* made_by = element.tensor.getDefiningOp();
    const auto operands = operands_of(element, nest_, options_.for_gpu);
    const auto in = llvm::map_to_vector<3>(operands, [&](const Element& x) { return get(x); });
    return llvm::TypeSwitch<mlir::Operation*, Value>(made_by)
        .Case<ir::ViewOp, ir::ReshapeOp>([&](auto) { return in[0]; })
        .Case([&](ir::MapOp op) { return create<ir::MapOp>(element, op.getKind(), in); })
        .Case([&](ir::PadOp op) { return pad(op, element.indices(), in[0], in[1]); })
        .Case([&](ir::ReduceOp op) {
          return ir::reduce(builder_, location_, op.getKind(), in[0], {});
        })
        .Case([&](ir::PrefixSumOp) {
          return create<ir::PrefixSumOp>(element, in[0], nest_.inner[0]);
        })
        .Case([&](ir::PositionOp op) {
          return create<ir::PositionOp>(element, in[0], op.getWithin());
        })
        .Case([&](ir::GatherOp op) {
          return create<ir::ReadOp>(element, in[0], ir::compose(op.getIndices(), element.indices()),
                                    element.use == Use::padded, op.getAxisAttr(), in[1]);
        })
        .Case([&](ir::ScatterOp op) {
          return create<ir::UpdateOp>(element, in[0], in[1], in[2], op.getAdds());
        })
        .Case([&](ir::MatmulOp op) {
          const std::optional<Sizes> strides = permuted_strides(nest_, element);
          return create<ir::ProductOp>(
              element, in[0], in[1], loops_of(op), operands[0].indices(), operands[1].indices(),
              strides ? ir::SizesAttr::get(op.getContext(), *strides) : nullptr);
        })
        .Case([&](ir::ConvOp op) { return convolved(op, element, in[0], in[1]); })
        .Default([&](mlir::Operation*) { return get(element); });
  }

  Value convolved(ir::ConvOp op, const Element& element, Value a, Value b) {
    const auto conv = ir::Convolution::of(op);
    Sizes shapes;
    for (const auto part : {conv.input, conv.weights, conv.output})
      llvm::append_range(shapes, conv.shape(part));
    return create<ir::ConvOp>(element, a, b, op.getGives(), op.getStrides(), op.getDilations(),
                              op.getBefore(), op.getGroups(), op.getLastIn(), op.getLastOut(),
                              ir::SizesAttr::get(op.getContext(), shapes));
  }

  Value pad(ir::PadOp op, const Sizes& indices, Value source, Value fill) {
    // As unsigned, a negative index is beyond any size.
    const auto as_unsigned = [&](const Size& size) {
      return ir::cast(builder_, location_, ir::iota(builder_, location_, size, {}), uint64);
    };
    for (const auto& [index, before, size] :
         llvm::zip(indices, op.getBefore(), ir::shape_of(op.getSource()))) {
      if (ir::stays_within(index - before, size, nest_.loops)) continue;
      const Value is_inside = ir::map(builder_, location_, MapKind::less,
                                      {as_unsigned(index - before), as_unsigned(size)});
      source = ir::map(builder_, location_, MapKind::where, {is_inside, source, fill});
    }
    return source;
  }

  /// What has not been computed is a leaf of the kernel, and is made on first use.
  Value get(const Element& element) {
    const Value tensor = element.tensor;
    if (element.use == Use::in_memory) return stored_.lookup_or(tensor, tensor);
    Value& value = values_[element.key()];
    if (value) return value;

    if (const std::optional<Scalar> constant = ir::constant_value(tensor)) {
      value = ir::constant(builder_, tensor.getLoc(), *constant, {});
    } else if (auto iota = tensor.getDefiningOp<ir::IotaOp>()) {
      value = ir::iota(builder_, tensor.getLoc(), iota.getFormula()[0].at(element.indices()), {});
    } else {
      value = create<ir::ReadOp>(element, stored_.lookup_or(tensor, tensor), element.indices(),
                                 element.use == Use::padded, mlir::IntegerAttr(), Value());
    }
    return value;
  }

  mlir::OpBuilder builder_;
  mlir::Location location_ = builder_.getUnknownLoc();
  const Nest& nest_;
  const Options& options_;
  Stored& stored_;
  llvm::DenseMap<Element::Key, Value> values_;
};

}  // namespace

void write_kernel(mlir::OpBuilder builder, const Group& group, const Options& options,
                  Stored& stored) {
  KernelWriter(builder, group.nest, options, stored).write(group);
}

}  // namespace jit::passes
