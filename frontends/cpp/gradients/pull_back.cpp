#include "frontends/cpp/gradients/pull_back.h"

#include <set>

#include "frontends/cpp/gradients/rules.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "ir/convolution.h"
#include "ir/index_map.h"
#include "runtime/os/mutex.h"

namespace jit::detail {
namespace {

using mlir::Value;
using Values = llvm::SmallVector<Value, 4>;

Tensor tensor_of(Value value) { return Access::make(Trace::current()->wrap(value)); }
Value value_of(const Tensor& x) { return Trace::value_of(Trace::current()->lift(x)); }
Sizes resolved(const Sizes& sizes) { return assumptions().resolve(sizes); }

/// A matmul's gradient goes straight to what lies behind its transposes and broadcasts. It then
/// comes out in that layout, and the product does the sum over a batch.
Factor factor_of(Value operand) {
  const Sizes shape = resolved(ir::shape_of(operand));
  Sizes indices = identity_map(shape.size());
  while (auto view = operand.getDefiningOp<ir::ViewOp>()) {
    Sizes further = ir::compose(resolved(view.getIndices()), indices);
    if (!is_rearrangement(resolved(ir::shape_of(view.getSource())), further, shape)) break;
    operand = view.getSource();
    indices = std::move(further);
  }
  return {tensor_of(operand), ir::canonical(indices, shape)};
}

/// The values that the op's cotangent flows to.
Values sources_of(mlir::Operation* op) {
  if (auto composite = llvm::dyn_cast<ir::CompositeOp>(op)) {
    const bool has_rule = rule_of_composite(composite.getName()) != nullptr;
    return has_rule ? Values(composite.getInputs()) : Values{composite.getValue()};
  }
  Values sources(op->getOperands());
  if (llvm::isa<ir::MatmulOp>(op)) {
    for (Value& source : sources) source = value_of(factor_of(source).source);
  }
  return sources;
}

Cotangent composite_gradient(ir::CompositeOp op, Applied applied, std::size_t i, const Tensor& g) {
  const Rule rule = rule_of_composite(op.getName());
  if (rule == nullptr) return g;
  for (const Size& parameter : op.getParameters())
    applied.parameters.push_back(parameter.constant().value());
  return rule(applied, i, g);
}

/// The gradient is that of the sum of all ranks' objectives.
Tensor collective_gradient(ir::CollectiveOp collective, const Applied& op, const Tensor& g) {
  using enum CollectiveKind;
  Trace& trace = *Trace::current();
  const auto exchange = [&](CollectiveKind kind, const Tensor& x) {
    const Exchange back{kind, static_cast<int>(collective.getRoot()),
                        static_cast<int>(collective.getRanks()), "a gradient"};
    return Access::make(trace.collective(trace.lift(widened(x)), back, collective.shapes()));
  };
  if (collective.kind() == sum) return exchange(sum, g);
  if (collective.kind() == broadcast) return exchange(sum_to_root, g);
  if (collective.kind() == sum_to_root) return exchange(broadcast, g);
  // The ranks that hold the extreme share it evenly.
  const Tensor holds = op.in[0] == op.out;
  const Tensor total = exchange(sum, g);
  return where(holds, total / exchange(sum, holds.astype(g.dtype())), 0);
}

/// The cotangent of the op's source `i`.
Cotangent apply_rule(mlir::Operation* any, const Applied& op, std::size_t i, const Tensor& g) {
  if (auto map = llvm::dyn_cast<ir::MapOp>(any)) return map_gradient(map.getKind(), op, i, g);
  if (auto view = llvm::dyn_cast<ir::ViewOp>(any))
    return view_gradient(shape_of(op.in[0]), resolved(view.getIndices()), g);
  if (llvm::isa<ir::ReshapeOp>(any)) return reshape(g, op.in[0].shape());
  if (auto pad = llvm::dyn_cast<ir::PadOp>(any))
    return pad_gradient(op, resolved(pad.getBefore()), i, g);
  if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(any))
    return reduce_gradient(reduce.getKind(), op, reduce.getAxes().vec(), g);
  if (auto prefix = llvm::dyn_cast<ir::PrefixSumOp>(any))
    return prefix_sum_gradient(static_cast<int>(prefix.getAxis()), g);
  if (auto matmul = llvm::dyn_cast<ir::MatmulOp>(any))
    return matmul_gradient(factor_of(matmul.getA()), factor_of(matmul.getB()), i, g);
  if (auto conv = llvm::dyn_cast<ir::ConvOp>(any)) {
    Trace& trace = *Trace::current();
    return tensor_of(ir::adjoint(trace.builder(), conv.getLoc(), conv, i, value_of(g)));
  }
  if (auto gather = llvm::dyn_cast<ir::GatherOp>(any))
    return gather_gradient(op, resolved(gather.getIndices()), static_cast<int>(gather.getAxis()),
                           g);
  if (auto scatter = llvm::dyn_cast<ir::ScatterOp>(any))
    return scatter_gradient(op, static_cast<int>(scatter.getAxis()), scatter.getAdds(), i, g);
  if (auto collective = llvm::dyn_cast<ir::CollectiveOp>(any))
    return collective_gradient(collective, op, g);
  if (auto composite = llvm::dyn_cast<ir::CompositeOp>(any))
    return composite_gradient(composite, op, i, g);
  bug("{} has no gradient", any->getName().getStringRef().str());
}

class Sweep {
 public:
  explicit Sweep(const Tensors& leaves) {
    for (const Tensor& leaf : leaves) activate(value_of(leaf));
  }

  /// Finds the ops that depend on the leaves.
  void follow(mlir::Block::iterator first, mlir::Block::iterator last) {
    for (mlir::Operation& op : llvm::make_range(first, last)) {
      Values sources = sources_of(&op);
      if (llvm::none_of(sources, [&](Value source) { return active_.contains(source); })) continue;
      for (const Value result : op.getResults()) activate(result);
      steps_.emplace_back(&op, std::move(sources));
    }
  }

  void add(Value value, const Cotangent& part) {
    if (!part || !active_.contains(value)) return;
    const auto [total, is_first] = totals_.try_emplace(value, *part);
    if (is_first) return;
    const DType wide = working_dtype(ir::dtype_of(value));
    total->second = total->second.astype(wide) + part->astype(wide);
  }

  Cotangent total(Value value) const {
    const auto found = totals_.find(value);
    return found != totals_.end() ? Cotangent(found->second.astype(ir::dtype_of(value)))
                                  : std::nullopt;
  }

  void run_back() {
    for (const auto& [op, sources] : llvm::reverse(steps_)) {
      if (llvm::none_of(op->getResults(), [&](Value result) { return totals_.contains(result); }))
        continue;
      if (llvm::isa<ir::LoopOp>(op)) {
        through_loop(op);
      } else {
        through(op, sources);
      }
    }
  }

 private:
  void activate(Value value) {
    if (is_float(ir::dtype_of(value))) active_.insert(value);
  }

  void through(mlir::Operation* op, const Values& sources) {
    const OpScope scope(line_of(op));
    Trace::current()->where = op_line();
    Applied applied{Tensors(sources.size()), tensor_of(op->getResult(0))};
    std::ranges::transform(sources, applied.in.begin(), tensor_of);
    const Tensor g = total(op->getResult(0)).value();
    for (const auto [i, source] : llvm::enumerate(sources)) {
      if (active_.contains(source)) add(source, apply_rule(op, applied, i, g));
    }
  }

  void through_loop(mlir::Operation* loop) {
    const SourceLine where = line_of(loop);
    Cotangents cotangents(loop->getNumResults());
    std::vector<bool> wanted(loop->getNumOperands());
    for (const auto [i, operand] : llvm::enumerate(loop->getOperands()))
      wanted[i] = active_.contains(operand);
    {
      const OpScope scope(where);
      for (const auto [i, result] : llvm::enumerate(loop->getResults()))
        cotangents[i] = total(result);
    }
    // Outside any scope, so that the body's ops keep their own lines.
    Trace::current()->where = users_line(where);
    cotangents = loop_gradient(*Trace::current(), loop, cotangents, wanted);
    const OpScope scope(where);
    for (const auto [operand, part] : llvm::zip(loop->getOperands(), cotangents))
      add(operand, part);
  }

  llvm::DenseSet<Value> active_;
  std::vector<std::pair<mlir::Operation*, Values>> steps_;
  /// A half type's is summed in f32, and rounded when it is read.
  llvm::DenseMap<Value, Tensor> totals_;
};

}  // namespace

mlir::Operation* latest_op(Trace& trace) {
  const mlir::Block::iterator next = trace.builder().getInsertionPoint();
  return next != trace.builder().getInsertionBlock()->begin() ? &*std::prev(next) : nullptr;
}

Cotangents pull_back(Trace& trace, mlir::Operation* mark, const Tensors& leaves,
                     const Tensors& outputs, const Cotangents& of_outputs) {
  const SourceLine where = trace.where;
  const mlir::OpBuilder& builder = trace.builder();
  Sweep sweep(leaves);
  sweep.follow(
      mark != nullptr ? std::next(mark->getIterator()) : builder.getInsertionBlock()->begin(),
      builder.getInsertionPoint());
  {
    const OpScope scope(where);
    for (const auto [output, g] : llvm::zip_equal(outputs, of_outputs)) {
      if (g) sweep.add(value_of(output), g);
    }
  }
  sweep.run_back();

  const OpScope scope(where);
  Cotangents of_leaves(leaves.size());
  for (const auto [i, leaf] : llvm::enumerate(leaves)) of_leaves[i] = sweep.total(value_of(leaf));
  return of_leaves;
}

SourceLine line_of(mlir::Operation* op) {
  const auto location = llvm::dyn_cast<mlir::FileLineColLoc>(op->getLoc());
  if (!location) return SourceLine(nullptr);
  // A line may be cited after its graph is gone.
  static auto& mutex = *new os::Mutex;
  static auto& files = *new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  const std::string_view file = location.getFilename().getValue();
  const auto known = files.find(file);
  return SourceLine((known != files.end() ? known : files.emplace(file).first)->c_str(),
                    static_cast<int>(location.getLine()));
}

Tensor widened(const Tensor& x) { return x.astype(working_dtype(x.dtype())); }

std::optional<double> constant_of(const Tensor& x) {
  const std::optional<Scalar> value = ir::constant_value(value_of(x));
  return value ? std::optional(value->as_double()) : std::nullopt;
}

}  // namespace jit::detail
