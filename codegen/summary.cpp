#include "codegen/summary.h"

#include <set>

#include <llvm/ADT/MapVector.h>

#include "codegen/lower_matmul.h"
#include "ir/graph.h"

namespace jit::codegen {
namespace {

constexpr std::size_t kOpsInName = 3;

std::string_view word_for(mlir::Operation& op) {
  if (auto map = llvm::dyn_cast<ir::MapOp>(op)) return info(map.getKind()).name;
  if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) {
    switch (reduce.getKind()) {
      case MapKind::add: return "sum";
      case MapKind::multiply: return "prod";
      case MapKind::maximum: return "max";
      default: return "min";
    }
  }
  if (auto read = llvm::dyn_cast<ir::ReadOp>(op)) return read.getPosition() ? "gather" : "";
  if (llvm::isa<ir::UpdateOp>(op)) return "scatter";
  return llvm::isa<ir::PrefixSumOp>(op) ? "prefix_sum" : "";
}

Size bytes_of(mlir::Value tensor, const Size& count) {
  return count * static_cast<std::int64_t>(itemsize(ir::dtype_of(tensor)));
}

class Counter {
 public:
  explicit Counter(ir::KernelOp kernel) : kernel_(kernel) {
    for (mlir::Operation& op : kernel.getBody()->without_terminator()) count(op);
  }

  Size flops() const { return flops_; }

  Size bytes_read() const {
    Size bytes = 0;
    for (const auto& [tensor, count] : reads_) bytes = bytes + bytes_of(tensor, count);
    return bytes;
  }

 private:
  using Loops = std::set<std::int64_t>;

  Size passes_of(const Loops& loops) {
    Size count = 1;
    for (const std::int64_t loop : loops) count = count * kernel_.getLoops()[loop];
    return count;
  }

  void count(mlir::Operation& op) {
    Loops loops;  // that its value varies with
    for (const mlir::Value operand : op.getOperands()) loops.merge(varies_with_.lookup(operand));
    auto read = llvm::dyn_cast<ir::ReadOp>(op);
    auto iota = llvm::dyn_cast<ir::IotaOp>(op);
    if (read || iota) {
      for (const std::int64_t loop : ir::indices_in(read ? read.getIndices() : iota.getFormula()))
        loops.insert(loop);
    }
    if (read) count_read(read, passes_of(loops));

    // Work is counted for each element, or for each row where it does not vary along one.
    const llvm::ArrayRef<std::int64_t> inner = kernel_.getInner();
    const bool is_anchor = llvm::isa<ir::ReduceOp, ir::PrefixSumOp, ir::UpdateOp>(op);
    const bool is_per_element =
        is_anchor || llvm::any_of(inner, [&](std::int64_t loop) { return loops.contains(loop); });
    auto map = llvm::dyn_cast<ir::MapOp>(op);
    if (const int cost = map ? info(map.getKind()).cost : static_cast<int>(is_anchor); cost > 0) {
      const Sizes& all = kernel_.getLoops();
      flops_ = flops_ + product(is_per_element ? all : ir::without_axes(all, inner)) * cost;
    }
    if (is_anchor) loops.insert(inner.begin(), inner.end());
    if (llvm::isa<ir::ReduceOp>(op))
      std::erase_if(loops, [&](std::int64_t loop) { return llvm::is_contained(inner, loop); });
    varies_with_[op.getResult(0)] = std::move(loops);
  }

  void count_read(ir::ReadOp op, const Size& count) {
    const mlir::Value source = op.getSource();
    if (ir::input_of(source).value_or(ir::Input()).number) return;
    const Size whole = product(ir::shape_of(source));
    Size& total = reads_[source];
    const bool is_first_and_plain =
        total == 0 && !op.getOrZero() && !(count - whole).is_nonnegative();
    total = total + count;
    if (!is_first_and_plain && !(whole - total).is_nonnegative()) total = whole;
  }

  ir::KernelOp kernel_;
  llvm::DenseMap<mlir::Value, Loops> varies_with_;
  llvm::MapVector<mlir::Value, Size> reads_;
  Size flops_ = 0;
};

}  // namespace

std::string name_of(ir::KernelOp op) {
  llvm::SmallVector<std::string_view> words;
  llvm::DenseSet<mlir::Value>
      data;  // all but the arithmetic on indices, which is seldom the user's
  for (mlir::Operation& each : op.getBody()->without_terminator()) {
    const auto is_data = [&](mlir::Value operand) { return data.contains(operand); };
    if (!llvm::isa<ir::ReadOp, ir::ProductOp, ir::ConvOp>(each) &&
        llvm::none_of(each.getOperands(), is_data))
      continue;
    data.insert(each.getResult(0));
    const std::string_view word = word_for(each);
    // What gives the kernel its loops is named however late it comes.
    const bool has_room = words.size() < kOpsInName + (llvm::isa<ir::MapOp>(each) ? 0 : 2);
    if (!word.empty() && has_room && !llvm::is_contained(words, word)) words.push_back(word);
  }
  std::string name = data.empty() ? "fill_" : words.empty() ? "copy_" : "";
  for (const std::string_view word : words) name.append(word).append("_");
  return name;
}

void summarize(ir::KernelOp op, Plan::Launch& launch) {
  std::set<int> numbers;
  for (mlir::Operation& each : op.getBody()->without_terminator()) {
    if (const std::optional<int> number = ir::op_number(each.getLoc())) numbers.insert(*number);
  }
  launch.ops.assign(numbers.begin(), numbers.end());

  const bool updates = !op.getOps<ir::UpdateOp>().empty();
  for (const mlir::Value result : op.getResults()) {
    const Size count = product(updates ? op.getLoops() : ir::shape_of(result));
    launch.bytes_written = launch.bytes_written + bytes_of(result, count);
  }
  const Counter counter(op);
  launch.flops = counter.flops() + (launch.matmul ? flops_of(*launch.matmul) : 0);
  launch.bytes =
      counter.bytes_read() + launch.bytes_written + (launch.matmul ? bytes_of(*launch.matmul) : 0);
}

}  // namespace jit::codegen
