#include "codegen/build_plan.h"

#include "codegen/cuda/epilogue.h"
#include "codegen/in_place.h"
#include "codegen/lower_band.h"
#include "codegen/lower_kernel.h"
#include "ir/band.h"
#include "ir/graph.h"
#include "ir/loop.h"

namespace jit::codegen {
namespace {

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
    add_body(*graph_.getBody());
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

  int next_launch() const { return static_cast<int>(plan_.launches.size()); }

  /// What the body yields has its buffers already.
  void add_body(mlir::Block& body) {
    const auto kernels = llvm::to_vector(body.getOps<ir::KernelOp>());
    for (ir::KernelOp op : llvm::reverse(kernels)) {
      const int id = buffers_.ids.lookup_or(op.getResult(0), -1);
      if (base_of(op) && id >= 0) buffers_.ids[base_of(op)] = id;
    }
    for (auto guard : body.getOps<ir::GuardOp>()) {
      const Sizes& sizes = guard.getSize();
      plan_.guards.push_back({sizes[0], guard.getRelation(), sizes.size() > 1 ? sizes[1] : 1,
                              ir::op_number(guard.getLoc()).value_or(-1)});
    }
    for (mlir::Operation& op : body) {
      if (auto kernel = llvm::dyn_cast<ir::KernelOp>(op)) add_launch(kernel);
      if (auto loop = llvm::dyn_cast<ir::LoopOp>(op)) add_loop(loop);
      if (auto collective = llvm::dyn_cast<ir::CollectiveOp>(op)) add_collective(collective);
    }
    finish_collectives();
  }

  void add_collective(ir::CollectiveOp op) {
    finish_collectives(op.getSource());
    add_results(op.getResult());
    const Size elements = product(ir::shape_of(op));
    const Size bytes = elements * static_cast<std::int64_t>(itemsize(ir::dtype_of(op)));
    Plan::Launch launch;
    launch.kind = "collective";
    launch.buffers = {buffers_.ids.at(op.getSource()), buffers_.ids.at(op)};
    launch.store_count = 1;
    launch.elements = elements;
    launch.bytes = bytes * 2;
    launch.bytes_written = bytes;
    launch.ops = {ir::op_number(op.getLoc()).value_or(-1)};
    launch.collective = {
        op.kind(), static_cast<int>(op.getRoot()),    static_cast<int>(op.getRanks()), op.shapes(),
        0,         op.getPurpose().value_or("").str()};
    under_way_.emplace_back(op, next_launch());
    plan_.launches.push_back(std::move(launch));
  }

  /// Has the next launch wait for the collective that gives `needed`, or for all.
  void finish_collectives(mlir::Value needed = {}) {
    for (auto [op, launch] : std::exchange(under_way_, {})) {
      if (needed && needed != op.getResult()) {
        under_way_.emplace_back(op, launch);
        continue;
      }
      plan_.launches[launch].collective->until = next_launch();
      note_read(op.getSource(), next_launch());
    }
  }

  void add_results(mlir::ValueRange results) {
    for (const mlir::Value result : results) {
      if (!buffers_.ids.contains(result)) add_buffer(result, ir::Layout::dense);
      buffers_.of(result).launch = next_launch();
    }
  }

  /// Keeps an input or a carry from being written over before the launch `free_from`.
  void note_read(mlir::Value tensor, int free_from, int heir = -1) {
    const auto argument = llvm::dyn_cast<mlir::BlockArgument>(tensor);
    if (!argument) return;
    auto loop = llvm::dyn_cast<ir::LoopOp>(argument.getOwner()->getParentOp());
    if (loop && !loop.isCarry(argument.getArgNumber())) return;
    Plan::Buffer& buffer = buffers_.of(tensor);
    buffer.launch = std::max(buffer.launch, free_from);
    buffer.heir = heir;
  }

  void add_loop(ir::LoopOp op) {
    const auto id = [&](mlir::Value tensor) { return buffers_.ids.at(tensor); };
    const auto new_id = [&](mlir::Value tensor) {
      add_buffer(tensor, ir::Layout::dense);
      return id(tensor);
    };
    finish_collectives();
    add_results(op.getResults());
    Plan::Loop loop{.begin = next_launch(),
                    .count = op.getCount()[0],
                    .reverses = op.getReverses(),
                    .is_internal = op->hasAttr(ir::kInternal)};
    for (const auto [i, argument] : llvm::enumerate(op.getBody()->getArguments())) {
      const int outer = id(op.getOperand(i));
      if (op.isCarry(i)) {
        loop.carries.push_back(
            {outer, id(op.getResult(i)), new_id(argument), new_id(op.getYield()->getOperand(i))});
      } else if (op.isInvariant(i)) {
        buffers_.ids[argument] = outer;
      } else {
        loop.slices.push_back({new_id(argument), outer});
      }
    }
    for (unsigned i = op.getCarries(); i < op.getNumResults(); ++i)
      loop.slices.push_back({new_id(op.getYield()->getOperand(i)), id(op.getResult(i))});

    const std::size_t position = plan_.loops.size();
    plan_.loops.emplace_back();
    add_body(*op.getBody());
    loop.end = next_launch();
    loop.inner_loops = static_cast<int>(plan_.loops.size() - position - 1);
    for (Plan::Loop::Carry& carry : loop.carries)
      carry.is_in_place = may_overwrite(plan_, carry.next, carry.buffer);
    llvm::DenseSet<mlir::Value> seen;
    for (const auto [i, operand] : llvm::enumerate(op.getInputs())) {
      const bool has_heir = seen.insert(operand).second && op.isCarry(i);
      note_read(operand, loop.end, has_heir ? loop.carries[i].result : -1);
    }
    plan_.loops[position] = std::move(loop);
  }

  void add_launch(ir::KernelOp op) {
    if (const mlir::Value base = base_of(op)) {
      buffers_.ids.try_emplace(op.getResult(0), int{buffers_.ids.at(base)});
    } else {
      add_results(op.getResults());
    }
    if (!is_launched(op)) return;
    const int band = ir::band_number(op);
    // A product that goes straight into a result is there before the epilogue reads.
    const bool writes_early =
        llvm::any_of(*op.getBody(), llvm::IsaPred<ir::ProductOp, ir::ConvOp>) &&
        !sets_product_aside(op);
    for (mlir::Operation& each : *op.getBody()) {
      auto read = llvm::dyn_cast<ir::ReadOp>(each);
      const bool frees = read && band < 0 && !writes_early && is_in_step(read);
      for (const mlir::Value operand : each.getOperands()) {
        if (operand.getDefiningOp<ir::CollectiveOp>()) finish_collectives(operand);
        note_read(operand, next_launch() + (frees ? 0 : 1));
      }
    }

    auto [named, launch] = lower_kernel(op, buffers_, lowering_);
    if (named) {
      const auto [entry, is_new] = kernel_ids_.try_emplace(named->kernel, kernels_.size());
      if (is_new)
        kernels_.push_back({named->name + std::to_string(entry->second), std::move(named->kernel)});
      launch.kernel = entry->second;
      if (auto& matmul = launch.matmul)
        matmul->simple_epilogue = cuda::match_epilogue(op, *matmul, buffers_, lowering_);
    }
    if (band < 0) return plan_.launches.push_back(std::move(launch));
    band_kernels_.push_back(op);
    stages_.push_back(std::move(launch));
    if (ir::band_number(op->getNextNode()) != band)
      plan_.launches.push_back(
          lower_band(std::exchange(band_kernels_, {}), std::exchange(stages_, {}), buffers_));
  }

  ir::GraphOp graph_;
  const Lowering& lowering_;
  Buffers buffers_;
  Plan& plan_ = buffers_.plan;
  std::map<Kernel, int> kernel_ids_;
  std::vector<NamedKernel> kernels_;
  /// Of the band that is not yet complete.
  std::vector<ir::KernelOp> band_kernels_;
  std::vector<Plan::Launch> stages_;
  /// Each with its launch.
  std::vector<std::pair<ir::CollectiveOp, int>> under_way_;
};

}  // namespace

bool is_launched(ir::KernelOp op) {
  return product(ir::without_axes(op.getLoops(), op.getInner())) != 0;
}

Outline build_plan(ir::GraphOp graph, const Lowering& lowering) {
  return PlanBuilder(graph, lowering).run();
}

}  // namespace jit::codegen
