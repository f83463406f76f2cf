#include "codegen/build_plan.h"

#include "codegen/cuda/epilogue.h"
#include "codegen/lower_kernel.h"
#include "ir/graph.h"

namespace jit::codegen {
namespace {

/// The tensor whose memory a scatter's kernel takes over, or null.
mlir::Value base_of(ir::KernelOp op) {
  auto updates = op.getOps<ir::UpdateOp>();
  return updates.empty() ? mlir::Value() : (*updates.begin()).getBase();
}

/// Whether the kernel reads an element only as it writes the same one of each result of that shape.
bool is_in_step(ir::ReadOp read, ir::KernelOp op) {
  const Sizes& shape = ir::shape_of(read.getSource());
  const Size offset = ir::offset_of(read.getIndices(), dense_strides(shape));
  // A matmul writes its product before the epilogue reads, and a row's threads do not keep pace.
  if (read.getPosition() || base_of(op) || !op.getOps<ir::ProductOp>().empty() ||
      product(shape) != product(op.getLoops())) {
    return false;
  }
  return llvm::all_of(llvm::zip(op.getResults(), op.getOffsets()), [&](const auto& store) {
    return ir::shape_of(std::get<0>(store)) != shape || std::get<1>(store) == offset;
  });
}

class PlanBuilder {
 public:
  PlanBuilder(ir::GraphOp graph, const Lowering& lowering) : graph_(graph), lowering_(lowering) {}

  Outline run() {
    plan_.symbol_count = static_cast<int>(graph_.getSymbols().size());
    for (const auto& [input, value] :
         llvm::zip(ir::inputs_of(graph_), graph_.getBody()->getArguments())) {
      Plan::Buffer& buffer = add_buffer(value, input.layout);
      buffer.is_number = input.number;
      buffer.is_constant = input.captured;
      ++plan_.input_count;
    }
    for (const mlir::Value output : graph_.getBody()->back().getOperands()) {
      add_buffer(output, graph_.getStridedOutputs() ? ir::Layout::strided : ir::Layout::dense);
      ++plan_.output_count;
    }
    const auto kernels = llvm::to_vector(graph_.getOps<ir::KernelOp>());
    for (ir::KernelOp op : llvm::reverse(kernels)) {
      const int id = buffers_.ids.lookup_or(op.getResult(0), -1);
      if (base_of(op) && id >= 0) buffers_.ids[base_of(op)] = id;
    }

    for (auto guard : graph_.getOps<ir::GuardOp>()) {
      const Sizes& sizes = guard.getSize();
      plan_.guards.push_back({sizes[0], guard.getRelation(), sizes.size() > 1 ? sizes[1] : 1,
                              ir::op_number(guard.getLoc()).value_or(-1)});
    }
    for (const ir::KernelOp kernel : kernels) add_launch(kernel);
    return {std::move(plan_), std::move(kernels_)};
  }

 private:
  Plan::Buffer& add_buffer(mlir::Value tensor, ir::Layout layout) {
    buffers_.ids[tensor] = buffers_.add(ir::dtype_of(tensor), ir::shape_of(tensor));
    Plan::Buffer& buffer = plan_.buffers.back();
    if (layout == ir::Layout::transposed) {
      buffer.strides = ir::transposed_strides(buffer.shape);
      return buffer;
    }
    for (std::size_t axis = 0; layout != ir::Layout::dense && axis < buffer.shape.size(); ++axis) {
      const bool is_unit = (layout == ir::Layout::dense_rows && axis + 1 == buffer.shape.size()) ||
                           (layout == ir::Layout::dense_columns && axis + 2 == buffer.shape.size());
      buffer.strides.push_back(is_unit ? 1 : Size::symbol(plan_.symbol_count++));
    }
    return buffer;
  }

  void note_reads(ir::KernelOp op, int position) {
    for (mlir::Operation& each : *op.getBody()) {
      auto read = llvm::dyn_cast<ir::ReadOp>(each);
      for (const mlir::Value operand : each.getOperands()) {
        if (!llvm::isa<mlir::BlockArgument>(operand)) continue;
        int& free_from = buffers_.of(operand).launch;
        free_from = std::max(free_from, read && is_in_step(read, op) ? position : position + 1);
      }
    }
  }

  void add_launch(ir::KernelOp op) {
    const int position = static_cast<int>(plan_.launches.size());
    if (const mlir::Value base = base_of(op)) {
      buffers_.ids.try_emplace(op.getResult(0), int{buffers_.ids.at(base)});
    } else {
      for (const mlir::Value result : op.getResults()) {
        if (!buffers_.ids.contains(result)) add_buffer(result, ir::Layout::dense);
        buffers_.of(result).launch = position;
      }
    }
    if (!is_launched(op)) return;
    note_reads(op, position);

    auto [named, launch] = lower_kernel(op, buffers_, lowering_);
    if (named) {
      const auto [entry, is_new] = kernel_ids_.try_emplace(named->kernel, kernels_.size());
      if (is_new)
        kernels_.push_back({named->name + std::to_string(entry->second), std::move(named->kernel)});
      launch.kernel = entry->second;
      if (auto& matmul = launch.matmul)
        matmul->simple_epilogue = cuda::match_epilogue(op, *matmul, buffers_, lowering_);
    }
    plan_.launches.push_back(std::move(launch));
  }

  ir::GraphOp graph_;
  const Lowering& lowering_;
  Buffers buffers_;
  Plan& plan_ = buffers_.plan;
  std::map<Kernel, int> kernel_ids_;
  std::vector<NamedKernel> kernels_;
};

}  // namespace

bool is_launched(ir::KernelOp op) {
  return product(ir::without_axes(op.getLoops(), op.getInner())) != 0;
}

Outline build_plan(ir::GraphOp graph, const Lowering& lowering) {
  return PlanBuilder(graph, lowering).run();
}

}  // namespace jit::codegen
