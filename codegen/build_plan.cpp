#include "codegen/build_plan.h"

#include <set>

#include "codegen/lower_kernel.h"
#include "ir/graph.h"
#include "ir/index_map.h"

namespace jit::codegen {
namespace {

class PlanBuilder {
 public:
  PlanBuilder(ir::GraphOp graph, const Lowering& lowering) : graph_(graph), lowering_(lowering) {}

  Outline run() {
    plan_.symbol_count = static_cast<int>(graph_.getSymbols().size());
    for (const auto& [input, value] :
         llvm::zip(ir::inputs_of(graph_), graph_.getBody()->getArguments())) {
      add_buffer(value, input.layout).is_number = input.number;
      ++plan_.input_count;
    }
    for (const mlir::Value output : graph_.getBody()->back().getOperands()) {
      add_buffer(output, graph_.getStridedOutputs() ? ir::Layout::strided : ir::Layout::dense);
      ++plan_.output_count;
    }
    // The tracer's guards come first: they explain a misfit better than the bounds that they imply.
    for (auto guard : graph_.getOps<ir::GuardOp>()) {
      add_guard(guard.getSize()[0], guard.getRelation(), 1, guard.getLoc());
    }
    for (const ir::KernelOp kernel : graph_.getOps<ir::KernelOp>()) add_launch(kernel);
    return {std::move(plan_), std::move(kernels_)};
  }

 private:
  Plan::Buffer& add_buffer(mlir::Value tensor, ir::Layout layout) {
    buffers_[tensor] = static_cast<int>(plan_.buffers.size());
    Plan::Buffer& buffer = plan_.buffers.emplace_back(ir::dtype_of(tensor), ir::shape_of(tensor));
    for (std::size_t axis = 0; layout != ir::Layout::dense && axis < buffer.shape.size(); ++axis) {
      const bool is_unit = layout == ir::Layout::dense_rows && axis + 1 == buffer.shape.size();
      buffer.strides.push_back(is_unit ? 1 : Size::symbol(plan_.symbol_count++));
    }
    return buffer;
  }

  void add_guard(const Size& size, Relation relation, const Size& unless_zero,
                 mlir::Location where) {
    const bool is_stated = guards_.contains({size, relation, 1});
    if (is_stated || !guards_.insert({size, relation, unless_zero}).second) return;
    plan_.guards.push_back({size, relation, unless_zero, ir::op_number(where).value_or(-1)});
  }

  void add_launch(ir::KernelOp op) {
    const int position = static_cast<int>(plan_.launches.size());
    for (const mlir::Value result : op.getResults()) {
      if (!buffers_.contains(result)) add_buffer(result, ir::Layout::dense);
      plan_.buffers[buffers_.at(result)].launch = position;
    }
    const Size elements = product(op.domain());
    if (elements == 0) return;
    for (auto read : op.getOps<ir::ReadOp>()) {
      const Sizes& shape = ir::shape_of(read.getSource());
      if (llvm::isa<mlir::BlockArgument>(read.getSource())) {
        const bool is_in_step =
            read.getIndices() == ir::canonical(identity_map(shape.size()), shape);
        int& free_from = plan_.buffers[buffers_.at(read.getSource())].launch;
        free_from = std::max(free_from, is_in_step ? position : position + 1);
      }
      for (const Size& condition : ir::bounds_conditions(read.getIndices(), shape, op.domain())) {
        add_guard(condition, Relation::nonnegative, elements, read.getLoc());
      }
    }

    auto [named, launch] = lower_kernel(op, plan_, buffers_, lowering_);
    const auto [entry, is_new] = kernel_ids_.try_emplace(named.kernel, kernels_.size());
    if (is_new)
      kernels_.push_back({named.name + std::to_string(entry->second), std::move(named.kernel)});
    launch.kernel = entry->second;
    plan_.launches.push_back(std::move(launch));
  }

  ir::GraphOp graph_;
  const Lowering& lowering_;
  Plan plan_;
  BufferIndex buffers_;
  std::set<std::tuple<Size, Relation, Size>> guards_;
  std::map<Kernel, int> kernel_ids_;
  std::vector<NamedKernel> kernels_;
};

}  // namespace

Outline build_plan(ir::GraphOp graph, const Lowering& lowering) {
  return PlanBuilder(graph, lowering).run();
}

}  // namespace jit::codegen
