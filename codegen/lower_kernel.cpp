#include "codegen/lower_kernel.h"

#include <llvm/ADT/TypeSwitch.h>

#include "base/errors.h"
#include "codegen/addressing.h"
#include "codegen/lower_matmul.h"
#include "codegen/schedule.h"
#include "codegen/summary.h"
#include "ir/band.h"
#include "ir/graph.h"

namespace jit::codegen {
namespace {

using Place = Addressing::Place;

bool is_sweep(ir::KernelOp op) {
  return llvm::any_of(*op.getBody(), llvm::IsaPred<ir::PrefixSumOp, ir::UpdateOp>);
}

/// Whether positions beyond its loops do no harm, provided that they touch no memory.
bool tolerates_excess(ir::KernelOp op) {
  return llvm::all_of(
      op.getBody()->without_terminator(),
      llvm::IsaPred<ir::ConstantOp, ir::IotaOp, ir::ReadOp, ir::MapOp, ir::ReduceOp>);
}

Sizes index_expressions(ir::KernelOp op, Buffers& buffers) {
  Sizes expressions;
  for (auto iota : op.getOps<ir::IotaOp>()) expressions.push_back(iota.getFormula()[0]);
  for (auto read : op.getOps<ir::ReadOp>())
    expressions.push_back(buffers.offset(read.getSource(), read.getIndices()));
  return expressions;
}

/// Copying bools is no plain copy, since it turns any byte that is true into 1.
bool is_plain_copy(const Kernel& kernel) {
  return kernel.body.size() == 1 && kernel.body[0].prim == Prim::load &&
         kernel.body[0].dtype != bool_ && kernel.buffers.size() == 2 &&
         llvm::all_of(kernel.accesses, [](const Access& access) { return access.is_dense; });
}

Prim combiner(MapKind kind, DType dtype) {
  const bool rises = kind == MapKind::add || kind == MapKind::maximum;
  if (dtype == bool_) return rises ? Prim::bit_or : Prim::bit_and;
  if (kind == MapKind::add || kind == MapKind::multiply) return rises ? Prim::add : Prim::multiply;
  return rises ? Prim::maximum : Prim::minimum;
}

class KernelLowerer {
 public:
  KernelLowerer(ir::KernelOp op, Buffers& buffers, const Lowering& lowering)
      : op_(op),
        buffers_(buffers),
        lowering_(lowering),
        nest_(op, is_sweep(op), index_expressions(op, buffers),
              lowering.splits_unevenly && tolerates_excess(op)),
        addressing_(builder_, nest_, lowering) {}

  LoweredKernel run() {
    for (mlir::Operation& op : op_.getBody()->without_terminator()) {
      const Value value = lower(op);
      values_[op.getResult(0)] = value;
    }
    store_results();
    kernel_.body = builder_.instructions();
    remove_dead_instructions(kernel_);
    kernel_.is_epilogue = launch_.matmul || ir::band_of(op_);
    launch_.sizes = nest_.finish(kernel_);
    order_buffers();
    if (launch_.buffers.size() + launch_.sizes.size() > kMaxKernelArguments)
      bug("a kernel has over {} arguments", kMaxKernelArguments);
    if (kernel_.inner_loops > 0) store_once_what_does_not_vary();

    launch_.kind = launch_.matmul ? "contraction" : to_string(kernel_.kind);
    launch_.is_plain_copy = !launch_.matmul && is_plain_copy(kernel_);
    launch_.elements = nest_.count(false);
    summarize(op_, launch_);
    const bool is_bare = launch_.matmul && op_.getBody()->getOperations().size() == 2;
    if (is_bare && op_.getNumResults() == 1) return {std::nullopt, std::move(launch_)};
    return {NamedKernel{name_of(op_), std::move(kernel_)}, std::move(launch_)};
  }

 private:
  Value lower(mlir::Operation& any) {
    const DType dtype = ir::dtype_of(any.getResult(0));
    const auto along_row = [&](Prim prim, Prim combine) {
      return builder_.add({prim,
                           dtype,
                           {values_.at(any.getOperand(0)).id, -1, -1},
                           static_cast<std::uint64_t>(combine)});
    };
    return llvm::TypeSwitch<mlir::Operation*, Value>(&any)
        .Case([&](ir::ConstantOp op) { return builder_.constant(op.value()); })
        .Case([&](ir::IotaOp op) {
          return addressing_.value_of(nest_.translate(op.getFormula()[0]));
        })
        .Case([&](ir::ReadOp op) { return read(op); })
        .Case([&](ir::PositionOp op) { return position(op); })
        .Case([&](ir::UpdateOp op) { return update(op); })
        .Case(
            [&](ir::ReduceOp op) { return along_row(Prim::reduce, combiner(op.getKind(), dtype)); })
        .Case([&](ir::PrefixSumOp) { return along_row(Prim::prefix_sum, Prim::add); })
        .Case<ir::ProductOp, ir::ConvOp>([&](auto op) {
          launch_.matmul = lower_matmul(op, buffers_);
          const Size position = ir::position_in(nest_.loops());
          return addressing_.load(
              dtype, addressing_.place(slot(launch_.matmul->c, dtype, false), position));
        })
        .Case([&](ir::MapOp op) {
          const auto operands =
              llvm::map_to_vector<3>(op.getInputs(), [&](mlir::Value x) { return values_.at(x); });
          return lower_map(op.getKind(), operands, dtype, lowering_);
        });
  }

  /// The kernel's number for a buffer of the Plan.
  int slot(int buffer, DType dtype, bool is_output) {
    const Slot wanted{{dtype, buffers_.plan.buffers[buffer].is_number, is_output}, buffer};
    if (!llvm::is_contained(slots_, wanted)) slots_.push_back(wanted);
    return static_cast<int>(llvm::find(slots_, wanted) - slots_.begin());
  }

  Place place_in(mlir::Value tensor, const Size& offset, bool is_output) {
    return addressing_.place(slot(buffers_.ids.at(tensor), ir::dtype_of(tensor), is_output),
                             nest_.translate(offset));
  }

  void store(const Place& place, Value value) {
    kernel_.stores.push_back({place.access, value.id, place.offset.id, place.condition.id});
  }

  /// What does not vary along a row is read before it, and an empty row vouches for no index.
  bool may_precede_empty_row(const Size& offset) {
    const auto is_inner = [&](std::int64_t loop) {
      return llvm::is_contained(op_.getInner(), loop);
    };
    return !nest_.count(true).constant() && llvm::none_of(ir::indices_in({offset}), is_inner);
  }

  void bound(Place& place, ir::ReadOp op, const Size& offset) {
    const Sizes& shape = ir::shape_of(op.getSource());
    const auto is_affine = [&](const Size& i) { return ir::as_affine(i, op_.getLoops().size()); };
    // Behind a reshape, bounding each axis would bring back the quotients that have cancelled.
    if (place.offset.id < 0 && !op.getPosition() && ir::is_dense(op.getSource()) &&
        !llvm::all_of(op.getIndices(), is_affine)) {
      return addressing_.bound(place, nest_.translate(offset), product(shape));
    }
    for (const auto& [index, size] : llvm::zip(op.getIndices(), ir::reach_of(op)))
      addressing_.bound(place, nest_.translate(index), size);
  }

  Value read(ir::ReadOp op) {
    const mlir::Value source = op.getSource();
    const Sizes& shape = ir::shape_of(source);
    const Size offset = buffers_.offset(source, op.getIndices());
    Place place = place_in(source, offset, false);
    if (op.getOrZero() || may_precede_empty_row(offset)) bound(place, op, offset);
    if (const std::optional<std::uint32_t> axis = op.getAxis())
      addressing_.move(place, values_.at(op.getPosition()), shape[*axis],
                       buffers_.strides(source)[*axis]);
    return addressing_.load(ir::dtype_of(op), place);
  }

  Value position(ir::PositionOp op) {
    const Size& size = op.getWithin()[0];
    const Value given = values_.at(op.getIndex());
    const Value index = convert(given, int64);
    const Value position = is_signed_integer(given.dtype())
                               ? select(index < 0, index + addressing_.value_of(size), index)
                               : index;

    const int buffer = buffers_.add(int64, {2});
    buffers_.plan.checks.push_back({buffer, size, ir::op_number(op.getLoc()).value_or(-1)});
    for (int word = 0; const Value reported : {index.like(1), index}) {
      Place place = addressing_.place(slot(buffer, int64, true), word++);
      place.condition = ~addressing_.is_within(position, size);
      store(place, reported);
    }
    return position;
  }

  Value update(ir::UpdateOp op) {
    const mlir::Value base = op.getBase();
    const std::int64_t axis = op_.getInner()[0];
    Sizes indices = ir::canonical(identity_map(op_.getLoops().size()), op_.getLoops());
    indices[axis] = 0;
    Place place = place_in(base, buffers_.offset(base, indices), true);
    addressing_.move(place, values_.at(op.getPosition()), ir::shape_of(base)[axis],
                     buffers_.strides(base)[axis]);
    Value value = values_.at(op.getValue());
    if (op.getAdds()) {
      const std::array operands{addressing_.load(value.dtype(), place), value};
      value = lower_map(MapKind::add, operands, value.dtype(), lowering_);
    }
    store(place, value);
    return value;
  }

  void store_results() {
    for (const auto& [result, value, offset] :
         llvm::zip(op_.getResults(), op_.getBody()->back().getOperands(), op_.getOffsets())) {
      if (value.getDefiningOp<ir::UpdateOp>()) continue;
      // Only a plain copy has strided outputs.
      const bool is_strided = !buffers_.of(result).strides.empty();
      const Sizes own = identity_map(op_.getLoops().size());
      store(place_in(result, is_strided ? buffers_.offset(result, own) : offset, true),
            values_.at(value));
    }
  }

  /// Those that are written come last.
  void order_buffers() {
    const auto is_read = [](const Slot& slot) { return !slot.first.is_output; };
    auto ordered = llvm::filter_to_vector(slots_, is_read);
    launch_.store_count = static_cast<int>(slots_.size() - ordered.size());
    std::ranges::remove_copy_if(slots_, std::back_inserter(ordered), is_read);
    for (const auto& [buffer, id] : ordered) {
      kernel_.buffers.push_back(buffer);
      launch_.buffers.push_back(id);
    }
    for (Access& access : kernel_.accesses) {
      if (access.buffer >= 0)
        access.buffer =
            static_cast<int>(llvm::find(ordered, slots_[access.buffer]) - ordered.begin());
    }
  }

  void store_once_what_does_not_vary() {
    const std::vector<bool> varies = schedule(kernel_).varies;
    for (Kernel::Store& each : kernel_.stores) {
      const auto strides =
          std::span(kernel_.accesses[each.access].strides).last(kernel_.inner_loops);
      each.is_per_row = each.offset < 0 && !varies[each.value] &&
                        (each.condition < 0 || !varies[each.condition]) &&
                        llvm::all_of(strides, [](const Quantity& stride) { return stride.is(0); });
    }
  }

  using Slot = std::pair<Kernel::Buffer, int>;

  ir::KernelOp op_;
  Buffers& buffers_;
  const Lowering& lowering_;

  Builder builder_;
  LoopNest nest_;
  Addressing addressing_;
  llvm::DenseMap<mlir::Value, Value> values_;
  std::vector<Slot> slots_;
  Kernel kernel_;
  Plan::Launch launch_;
};

}  // namespace

LoweredKernel lower_kernel(ir::KernelOp op, Buffers& buffers, const Lowering& lowering) {
  return KernelLowerer(op, buffers, lowering).run();
}

}  // namespace jit::codegen
