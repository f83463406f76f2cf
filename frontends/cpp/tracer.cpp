#include "frontends/cpp/tracer.h"

#include <atomic>

#include "base/errors.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/tracer_state.h"
#include "ir/index_map.h"
#include "ir/loop.h"
#include "runtime/os/mutex.h"

namespace jit::detail {
namespace {

constinit thread_local Trace* innermost = nullptr;
constinit std::atomic<std::uint64_t> trace_count = 0;

std::shared_ptr<ir::Graph> make_graph(const std::string& name) {
  const os::DelayFork delay;  // loading a dialect takes MLIR's global locks
  return std::make_shared<ir::Graph>(name);
}

ir::Layout layout_of(const runtime::Array* array) {
  if (array == nullptr || array->is_dense()) return ir::Layout::dense;
  const runtime::Extents& strides = array->strides;
  if (strides.back() == 1) return ir::Layout::dense_rows;
  if (std::ranges::equal(strides,
                         ir::transposed_strides({array->shape.begin(), array->shape.end()}), {},
                         [](std::int64_t stride) { return Size(stride); })) {
    return ir::Layout::transposed;
  }
  return strides.size() > 1 && strides.end()[-2] == 1 ? ir::Layout::dense_columns
                                                      : ir::Layout::strided;
}

}  // namespace

Trace::Trace(const std::string& name, std::optional<Device> device, bool is_ahead, SourceLine where)
    : where(where),
      ir_(std::make_unique<Ir>(make_graph(name))),
      id_(++trace_count),
      outer_(std::exchange(innermost, this)),
      device_(device),
      is_ahead_(is_ahead) {
  ir_->graph->op()->setLoc(ir_->location(where));
}

Trace::~Trace() { innermost = outer_; }

Trace* Trace::current() { return innermost; }

Trace& Trace::owning(std::uint64_t id, std::string_view what, SourceLine origin) {
  if (innermost != nullptr && innermost->id_ == id) return *innermost;
  fail(
      "a traced {} from {} has escaped its trace: it can be used only inside the traced function, "
      "on "
      "its thread; return it instead of storing it",
      what, to_string(origin));
}

Device Trace::device() {
  if (!device_) device_ = default_device();
  return *device_;
}

void Trace::require_device(Device device) {
  if (!device_) device_ = device;
  if (is_ahead_ || device == *device_) return;
  fail(
      "mixed devices: a tensor on {} in a call on {}; move it with .to(device) outside the "
      "function",
      device, *device_);
}

Tensor Trace::add_input(const std::string& name, DType dtype, const Sizes& shape,
                        const runtime::Array* like) {
  const auto type = ir::TensorType::get(ir_->graph->context(), dtype, shape);
  Traced input =
      Ir::wrap(*this, ir_->graph->op().getBody()->addArgument(type, ir_->location(where)));
  input.is_weak = like != nullptr && like->is_number();
  ir_->inputs.push_back({.name = name, .number = input.is_weak, .layout = layout_of(like)});
  return Access::make(input);
}

Traced Trace::capture(const runtime::Array& array) {
  require_device(array.device());
  // The owner of borrowed memory may change it, and the function must not see that.
  const bool must_copy = array.storage->is_borrowed() || !array.is_dense();
  const std::string name = fmt::format("capture{}", ir_->captures.size());
  ir_->captures.push_back({must_copy ? dense_copy(array) : array, where});
  const Tensor input =
      add_input(name, array.dtype, Sizes(array.shape.begin(), array.shape.end()), nullptr);
  ir_->inputs.back().captured = true;
  return *Access::get<Traced>(input);
}

Traced Trace::lift(const Tensor& tensor) {
  if (const auto* traced = Access::get<Traced>(tensor)) {
    owning(traced->trace, "tensor", traced->origin);
    if (!value_of(*traced).getParentRegion()->isAncestor(ir_->builder.getBlock()->getParent())) {
      fail("a tensor from {} has escaped the body of its scan; return it instead of storing it",
           to_string(traced->origin));
    }
    observe(*traced);
    return *traced;
  }
  const runtime::Array& array = array_of(tensor);
  if (array.is_number()) {
    Traced number = constant(array.number(), {});
    number.is_weak = true;
    return number;
  }
  if (!ir_->captured.contains(&array)) ir_->captured.try_emplace(&array, tensor, capture(array));
  return ir_->captured.at(&array).second;
}

mlir::OpBuilder& Trace::builder() { return ir_->builder; }
mlir::Location Trace::location() { return ir_->location(where); }
Traced Trace::wrap(mlir::Value value) const { return Ir::wrap(*this, value); }

mlir::Value Trace::value_of(const Traced& traced) {
  return mlir::Value::getFromOpaquePointer(traced.value);
}

void Trace::mark_donated() { ir_->inputs.back().donated = !ir_->inputs.back().number; }

const Sizes& Trace::observe(const Traced& traced) {
  if (llvm::isa<mlir::BlockArgument>(value_of(traced))) ir_->observed.insert(value_of(traced));
  return *traced.shape;
}

void Trace::loosen_length(std::span<const Tensor> inputs) {
  const auto is_loose = [&](const Tensor& tensor) {
    const auto* traced = Access::get<Traced>(tensor);
    if (traced == nullptr || traced->trace != id_ || traced->shape->empty()) return false;
    mlir::Value value = value_of(*traced);
    return !traced->shape->front().constant() ||
           (llvm::isa<mlir::BlockArgument>(value) && !ir_->observed.contains(value) &&
            value.getParentBlock() == ir_->graph->op().getBody());
  };
  if (is_ahead_ || !llvm::all_of(inputs, is_loose)) return;
  for (const Tensor& tensor : inputs) {
    // Since nothing has looked at it, every handle of the input shares this state.
    auto& traced = const_cast<Traced&>(*Access::get<Traced>(tensor));
    const std::optional<std::int64_t> length = traced.shape->front().constant();
    if (!length) continue;
    auto input = llvm::cast<mlir::BlockArgument>(value_of(traced));
    const std::string name = "axis 0 of " + ir_->inputs[input.getArgNumber()].name;
    input.setType(ir::stack_of(ir::entry_of(ir::type_of(input)),
                               assumptions_.add_symbol(length, name, false)));
    traced.shape = &ir::shape_of(input);
  }
}

Recording Trace::finish(std::span<const Tensor> outputs, bool strided_outputs) {
  ir::GraphOp graph = ir_->graph->op();
  mlir::OpBuilder& builder = ir_->builder;
  llvm::SmallVector<mlir::Value> values;
  for (const Tensor& output : outputs) {
    const Traced traced = lift(output);
    values.push_back(value_of(cast(traced, firm_dtype(traced.dtype, traced.is_weak))));
  }
  ir::YieldOp::create(builder, ir_->location(where), values);

  // A literal leaves a constant behind at each step to its final dtype and shape, and a scan whose
  // body has thrown leaves a loop with no results.
  const std::vector<mlir::Operation*> ops = ir::all_ops(graph);
  for (mlir::Operation* op : llvm::reverse(ops)) {
    if (!llvm::isa<ir::ConstantOp, ir::LoopOp>(op) || !op->use_empty()) continue;
    if (op->getNumResults() == 0 || !ir::has_collective(op)) op->erase();
  }
  builder.setInsertionPointToStart(graph.getBody());
  for (const auto& [size, relation, line] : assumptions_.guards()) {
    if (!assumptions_.resolve(size).constant())
      ir::GuardOp::create(builder, ir_->location(line), Sizes{size}, relation);
  }

  // Only now is it known which symbols turned out equal. Those that remain are numbered anew.
  std::vector<int> numbers;
  llvm::SmallVector<llvm::StringRef> names;
  for (const Assumptions::Symbol& symbol : assumptions_.symbols()) {
    numbers.push_back(static_cast<int>(names.size()));
    if (!symbol.replacement) names.emplace_back(symbol.name);
  }
  if (names.size() != numbers.size()) {
    ir::rewrite_sizes(graph, [&](const Size& size) {
      return assumptions_.resolve(size).substitute([&](Size::Variable v) {
        return v.kind == Size::Variable::Kind::index ? Size::index(v.id)
                                                     : Size::symbol(numbers[v.id]);
      });
    });
  }
  graph.setSymbolsAttr(builder.getStrArrayAttr(names));
  graph.setStridedOutputs(strided_outputs);
  ir::set_inputs(graph, ir_->inputs);
  return {ir_->graph, std::move(ir_->captures)};
}

}  // namespace jit::detail
