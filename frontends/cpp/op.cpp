#include "frontends/cpp/op.h"

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "frontends/cpp/function.h"
#include "ir/index_map.h"
#include "runtime/backend.h"
#include "runtime/os/os.h"

namespace jit::detail {
namespace {

std::vector<Traced> enter(Trace& trace, const Op& op, std::span<const Tensor> operands) {
  trace.where = users_line(op.where);
  if (op.device) trace.require_device(*op.device);
  std::vector<Traced> lifted;
  for (const Tensor& operand : operands) lifted.push_back(trace.lift(operand));
  return lifted;
}

std::vector<Tensor> tensors_of(std::span<const Traced> values) {
  std::vector<Tensor> tensors;
  tensors.reserve(values.size());
  for (const Traced& value : values) tensors.push_back(Access::make(value));
  return tensors;
}

Tensor record(Trace& trace, const Op& op, std::span<const Tensor> operands, const OpBody& body) {
  return Access::make(body(trace, enter(trace, op, operands)));
}

std::vector<Tensor> record(Trace& trace, const Op& op, std::span<const Tensor> operands,
                           const Formulas& formulas) {
  const std::vector<Tensor> lifted = tensors_of(enter(trace, op, operands));
  const OpScope scope(op.where);
  return formulas(lifted);
}

template <class Body>
class EagerCall final : public Call {
 public:
  EagerCall(const Op& op, std::span<const Tensor> operands, const Body& body)
      : Call(op.where), op_(op), body_(body) {
    leaves.reserve(operands.size());
    for (const Tensor& operand : operands)
      leaves.push_back({&operand, static_cast<int>(leaves.size()), false});
    // A plan trusts the structure for the number of its inputs.
    structure = std::to_string(operands.size()) + ' ' + op.parameters;
    device = op.device;
  }

  TracedResult invoke(std::span<const Tensor> inputs) const override {
    return {nullptr, "", {record(*Trace::current(), op_, inputs, body_)}};
  }

  std::vector<std::string> leaf_names() const override {
    std::vector<std::string> names;
    names.reserve(leaves.size());
    for (const Leaf& leaf : leaves) names.push_back(fmt::format("operand {}", leaf.argument));
    return names;
  }

 private:
  const Op& op_;
  const Body& body_;
};

FunctionImpl& eager_function(std::string_view name,
                             FunctionImpl::Role role = FunctionImpl::Role::eager_op) {
  static auto& mutex = *new os::Mutex;
  const std::lock_guard lock(mutex);
  static auto& functions = *new std::map<std::string_view, FunctionImpl>;
  if (functions.empty())
    os::at_exit([](int /*status*/) { functions.clear(); });  // to unload their GPU code
  const auto found = functions.find(name);
  if (found != functions.end()) return found->second;
  return functions.try_emplace(name, Options{.name = std::string(name)}, role).first->second;
}

Tensor run_eagerly(const Op& op, std::span<const Tensor> operands, const OpBody& body) {
  std::vector<Tensor> results;
  eager_function(op.name).run(EagerCall(op, operands, body), results);
  return std::move(results[0]);
}

Traced identity(Trace& /*trace*/, std::span<const Traced> operands) { return operands[0]; }

}  // namespace

Tensor run_op(const Op& op, std::span<const Tensor> operands, const OpBody& body) {
  return located(op.name, op.where, [&] {
    Trace* trace = Trace::current();
    return trace != nullptr ? record(*trace, op, operands, body) : run_eagerly(op, operands, body);
  });
}

Tensor run_formula(const Op& op, const std::vector<Tensor>& operands, const Formula& formula) {
  return run_op(op, operands, [&](Trace& trace, std::span<const Traced> lifted) {
    const OpScope scope(op.where);
    return trace.lift(formula(trace, tensors_of(lifted)));
  });
}

std::vector<Tensor> run_formulas(const Op& op, const std::vector<Tensor>& operands,
                                 const Formulas& formulas) {
  return located(op.name, op.where, [&] {
    if (Trace* trace = Trace::current()) return record(*trace, op, operands, formulas);
    std::vector<Tensor> results;
    eager_function(op.name).run(EagerCall(op, operands, formulas), results);
    return results;
  });
}

Tensor iota(const Size& formula, const Sizes& shape) {
  return Access::make(Trace::current()->iota(formula, shape));
}

Tensor positions_of(const Tensor& indices, const Size& axis_size) {
  if (!is_integer(indices.dtype()))
    fail("the indices must be integers, got {}{}", indices.dtype(), describe(shape_of(indices)));
  Trace& trace = *Trace::current();
  return Access::make(trace.position(trace.lift(indices), axis_size));
}

Tensor run_with_shapes(const Op& op, const std::vector<Shape>& shapes, std::vector<Tensor> operands,
                       const ShapedBody& body) {
  return located(op.name, op.where, [&] {
    std::vector<Sizes> sizes(shapes.size());
    std::ranges::transform(shapes, sizes.begin(), sizes_of);
    if (Trace::current() != nullptr) {
      return run_op(op, operands, [&](Trace& trace, auto x) { return body(trace, sizes, x); });
    }
    std::optional<Device> device = op.device;
    for (const Tensor& operand : operands) {
      if (!device && as_number(operand) == nullptr) device = array_of(operand).device();
    }
    auto carrier =
        runtime::Array::allocate(runtime::backend_for(creation_device(device)), bool_, {});
    for (const Shape& shape : shapes) {
      carrier.shape = extents_of(shape, op.where);
      operands.push_back(Access::make(carrier));
    }
    return run_op(op, operands, [&](Trace& trace, std::span<const Traced> x) {
      std::ranges::transform(x.last(sizes.size()), sizes.begin(),
                             [](const Traced& each) { return *each.shape; });
      return body(trace, sizes, x);
    });
  });
}

runtime::Array dense_copy(const runtime::Array& array) {
  const std::array operands{Access::make(array)};
  return array_of(run_eagerly({"copy", SourceLine(nullptr)}, operands, identity));
}

void copy_into(const runtime::Array& destination, const runtime::Array& source) {
  const Op op{"copy_into", SourceLine(nullptr)};
  const std::array operands{Access::make(source)};
  const std::array outputs{Access::make(destination)};
  eager_function(op.name, FunctionImpl::Role::strided_copy)
      .run_into(EagerCall(op, operands, OpBody(identity)), outputs, "");
}

Sizes shape_of(const Tensor& x) {
  if (const auto* traced = Access::get<Traced>(x)) {
    Trace& trace = Trace::owning(traced->trace, "tensor", traced->origin);
    return trace.sizes().resolve(trace.observe(*traced));
  }
  const runtime::Extents& shape = array_of(x).shape;
  return {shape.begin(), shape.end()};
}

Shape dims_of(const Sizes& shape) {
  Shape dims;
  for (const Size& size : shape) dims.push_back(dim_of(size, op_line()));
  return dims;
}

std::string describe(const Sizes& shape) { return assumptions().describe(shape); }

Assumptions& assumptions() {
  static auto* const none = new Assumptions;  // stays empty: constants need no assuming
  return Trace::current() != nullptr ? Trace::current()->sizes() : *none;
}

Tensor view(const Tensor& x, const Sizes& indices, const Sizes& shape, SourceLine where) {
  if (shape.size() > kMaxRank) fail("a tensor has at most {} axes, got {}", kMaxRank, shape.size());
  const Tensor source =
      Trace::current() == nullptr && as_number(x) != nullptr ? asarray({x, where}) : x;
  if (Trace* trace = Trace::current()) {
    trace->where = users_line(where);
    const Traced lifted = trace->lift(source);
    const Traced firm = trace->cast(lifted, source.dtype(where));
    return Access::make(trace->view(firm, indices, shape));
  }

  runtime::Array result = array_of(source);
  const runtime::Extents strides = result.all_strides();
  result.shape.clear();
  for (const Size& size : shape) result.shape.push_back(size.constant().value());
  result.strides.clear();
  if (result.element_count() == 0) return Access::make(std::move(result));

  Size offset = 0;
  for (std::size_t axis = 0; axis < indices.size(); ++axis)
    offset = offset + indices[axis] * strides[axis];
  const ir::Affine affine = ir::as_affine(offset, shape.size()).value();
  runtime::Extents new_strides;
  for (const Size& stride : affine.strides) new_strides.push_back(stride.constant().value());
  result.set_strides(std::move(new_strides));
  result.data +=
      affine.offset.constant().value() * static_cast<std::int64_t>(itemsize(result.dtype));
  return Access::make(std::move(result));
}

}  // namespace jit::detail
