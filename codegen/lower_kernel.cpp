#include "codegen/lower_kernel.h"

#include "ir/graph.h"
#include "ir/index_map.h"

namespace jit::codegen {
namespace {

constexpr std::size_t kOpsInName = 3;

/// Drops what no store needs, such as the unused half of a division.
void remove_dead_instructions(Kernel& kernel) {
  std::vector<bool> live(kernel.body.size());
  for (const Kernel::Store& store : kernel.stores) live[store.value] = true;
  for (std::size_t i = live.size(); i-- > 0;) {
    for (const int operand : kernel.body[i].operands) {
      if (live[i] && operand >= 0) live[operand] = true;
    }
  }
  std::vector<int> moved_to(live.size());
  std::vector<Instruction> kept;
  for (std::size_t i = 0; i < live.size(); ++i) {
    if (!live[i]) continue;
    moved_to[i] = static_cast<int>(kept.size());
    for (int& operand : kept.emplace_back(kernel.body[i]).operands) {
      if (operand >= 0) operand = moved_to[operand];
    }
  }
  kernel.body = std::move(kept);
  for (Kernel::Store& store : kernel.stores) store.value = moved_to[store.value];
}

class KernelLowerer {
 public:
  KernelLowerer(ir::KernelOp op, const Plan& plan, const BufferIndex& buffers,
                const Lowering& lowering)
      : op_(op), plan_(plan), buffers_(buffers), lowering_(lowering) {}

  LoweredKernel run() {
    for (mlir::Operation& op : op_.getBody()->without_terminator()) {
      values_[op.getResult(0)] = lower(op);
      if (const std::optional<int> number = ir::op_number(op.getLoc()))
        launch_.ops.push_back(*number);
    }
    const Sizes own = identity_map(op_.domain().size());
    for (const auto& [result, value] :
         llvm::zip(op_.getResults(), op_.getBody()->back().getOperands())) {
      kernel_.stores.push_back({access(result, own, true), values_.at(value).id});
    }
    kernel_.body = builder_.instructions();
    remove_dead_instructions(kernel_);
    make_loops();

    launch_.store_count = static_cast<int>(kernel_.stores.size());
    launch_.elements = product(op_.domain());
    launch_.flops = launch_.elements * cost_;
    launch_.bytes = bytes_moved();
    llvm::sort(launch_.ops);
    launch_.ops.erase(llvm::unique(launch_.ops), launch_.ops.end());
    std::string name = kinds_.empty() ? "copy_" : "";
    for (const std::string_view kind : kinds_) name.append(kind).append("_");
    return {{name, std::move(kernel_)}, std::move(launch_)};
  }

 private:
  /// An access while its sizes are still expressions.
  struct Pattern {
    int buffer;
    ir::Affine index;
  };

  Value lower(mlir::Operation& op) {
    const DType dtype = ir::dtype_of(op.getResult(0));
    const auto leaf = [&](Prim prim, int access) {
      return builder_.add(
          {.prim = prim, .dtype = dtype, .immediate = static_cast<std::uint64_t>(access)});
    };
    if (auto constant = llvm::dyn_cast<ir::ConstantOp>(op))
      return builder_.constant(constant.value());
    if (auto iota = llvm::dyn_cast<ir::IotaOp>(op))
      return leaf(Prim::iota, pattern(-1, iota.getFormula()[0]));
    if (auto read = llvm::dyn_cast<ir::ReadOp>(op)) {
      return leaf(Prim::load, access(read.getSource(), read.getIndices(), false));
    }

    auto map = llvm::cast<ir::MapOp>(op);
    const MapInfo& kind = info(map.getKind());
    cost_ += kind.cost;
    if (kinds_.size() < kOpsInName && !llvm::is_contained(kinds_, kind.name))
      kinds_.push_back(kind.name);
    llvm::SmallVector<Value, 3> operands;
    for (const mlir::Value operand : map.getInputs()) operands.push_back(values_.at(operand));
    return lower_map(map.getKind(), operands, dtype, lowering_);
  }

  int access(mlir::Value tensor, const Sizes& indices, bool is_output) {
    const int id = buffers_.at(tensor);
    const Plan::Buffer& buffer = plan_.buffers[id];
    const auto position =
        static_cast<int>(llvm::find(launch_.buffers, id) - launch_.buffers.begin());
    if (position == std::ssize(launch_.buffers)) {
      launch_.buffers.push_back(id);
      kernel_.buffers.push_back({buffer.dtype, buffer.is_number, is_output});
    }
    const Sizes strides = buffer.strides.empty() ? dense_strides(buffer.shape) : buffer.strides;
    Size offset = 0;
    for (const auto& [index, stride] : llvm::zip(indices, strides))
      offset = offset + index * stride;
    return pattern(position, offset);
  }

  int pattern(int buffer, const Size& offset) {
    patterns_.push_back({buffer, ir::as_affine(offset, op_.domain().size()).value()});
    return static_cast<int>(patterns_.size()) - 1;
  }

  /// Merges each axis into the next wherever every access allows it. A graph without views thus
  /// becomes one flat loop, whatever its rank.
  void make_loops() {
    const Sizes& domain = op_.domain();
    Sizes extents;
    std::vector<std::size_t> innermost_axes;
    for (std::size_t axis = 0; axis < domain.size(); ++axis) {
      if (domain[axis] == 1) continue;
      const auto crosses_evenly = [&](const Pattern& pattern) {
        const Sizes& strides = pattern.index.strides;
        return strides[innermost_axes.back()] == strides[axis] * domain[axis];
      };
      if (extents.empty() || !llvm::all_of(patterns_, crosses_evenly)) {
        extents.emplace_back(1);
        innermost_axes.emplace_back();
      }
      extents.back() = extents.back() * domain[axis];
      innermost_axes.back() = axis;
    }
    const bool is_one_element = extents.empty();
    if (is_one_element) extents = {1};

    for (const Size& extent : extents) kernel_.extents.push_back(quantity(extent));
    for (const auto& [buffer, index] : patterns_) {
      Sizes strides(is_one_element ? 1 : 0);
      for (const std::size_t axis : innermost_axes) strides.push_back(index.strides[axis]);
      Access& access = kernel_.accesses.emplace_back(buffer, quantity(index.offset));
      for (const Size& stride : strides) access.strides.push_back(quantity(stride));
      access.is_dense = index.offset == 0 && strides == dense_strides(extents);
    }
    kernel_.size_count = static_cast<int>(launch_.sizes.size());
  }

  Quantity quantity(const Size& size) {
    if (const std::optional<std::int64_t> value = size.constant()) return {*value, false};
    if (!llvm::is_contained(launch_.sizes, size)) launch_.sizes.push_back(size);
    return {llvm::find(launch_.sizes, size) - launch_.sizes.begin(), true};
  }

  /// The least that must cross the memory bus: each element that is used, once.
  Size bytes_moved() {
    Sizes counts(launch_.buffers.size());
    for (const auto& [position, index] : patterns_) {
      if (position < 0) continue;
      Size count = 1;
      for (const auto& [size, stride] : llvm::zip(op_.domain(), index.strides)) {
        if (stride != 0) count = count * size;
      }
      const Size whole = product(plan_.buffers[launch_.buffers[position]].shape);
      const Size sum = counts[position] + count;
      counts[position] = counts[position] == 0 || (whole - sum).is_nonnegative() ? sum : whole;
    }
    Size bytes = 0;
    for (const auto& [buffer, count] : llvm::zip(kernel_.buffers, counts)) {
      if (!buffer.is_number)
        bytes = bytes + count * static_cast<std::int64_t>(itemsize(buffer.dtype));
    }
    return bytes;
  }

  ir::KernelOp op_;
  const Plan& plan_;
  const BufferIndex& buffers_;
  const Lowering& lowering_;

  Builder builder_;
  llvm::DenseMap<mlir::Value, Value> values_;
  std::vector<Pattern> patterns_;
  std::vector<std::string_view> kinds_;
  std::int64_t cost_ = 0;
  Kernel kernel_;
  Plan::Launch launch_;
};

}  // namespace

LoweredKernel lower_kernel(ir::KernelOp op, const Plan& plan, const BufferIndex& buffers,
                           const Lowering& lowering) {
  return KernelLowerer(op, plan, buffers, lowering).run();
}

}  // namespace jit::codegen
