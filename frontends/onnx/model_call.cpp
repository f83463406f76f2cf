#include "frontends/onnx/model_call.h"

#include <fmt/format.h>

#include "frontends/cpp/data/host_access.h"
#include "frontends/cpp/op.h"
#include "frontends/onnx/frame.h"
#include "frontends/onnx/names.h"
#include "frontends/onnx/recipe.h"
#include "frontends/onnx/weight.h"

namespace jit::onnx::detail {
namespace {

using jit::detail::Access;
using jit::detail::Traced;
using runtime::Array;

bool is_open(const Spec::Axis& axis) { return !axis.name.empty() || axis.size < 0; }

std::string describe(DType dtype, const std::optional<Spec::Axes>& axes) {
  if (!axes) return to_string(dtype);
  std::vector<std::string> sizes;
  for (const auto& [size, name] : *axes)
    sizes.push_back(!name.empty() ? name : size < 0 ? "?" : std::to_string(size));
  return fmt::format("{}[{}]", dtype, fmt::join(sizes, ", "));
}

template <class Sizes, class Equals>
bool fits(const Port& port, DType dtype, const Sizes& shape, const Equals& equals) {
  const auto agree = [&](const Spec::Axis& axis, const auto& size) {
    return is_open(axis) || equals(size, axis.size);
  };
  return dtype == port.dtype && (!port.shape || std::ranges::equal(*port.shape, shape, agree));
}

void check(const Port& port, const Tensor& x, SourceLine where) {
  std::string found;
  if (const auto* spec = Access::get<Spec>(x)) {
    const auto equals = [](const Spec::Axis& axis, std::int64_t size) {
      return axis.name.empty() && axis.size == size;
    };
    if (fits(port, spec->dtype, spec->shape, equals)) return;
    found = describe(spec->dtype, spec->shape);
  } else if (const auto* traced = Access::get<Traced>(x)) {
    const auto equals = [&](const Size& size, std::int64_t wanted) {
      return jit::detail::assumptions().require_equal(size, wanted, where);
    };
    const Sizes shape = jit::detail::shape_of(x);
    const bool yields = traced->is_weak && kind_of(traced->dtype) <= kind_of(*port.dtype);
    if (fits(port, yields ? *port.dtype : x.dtype(where), shape, equals)) return;
    found = to_string(x.dtype(where)) + jit::detail::describe(shape);
  } else {
    const auto* held = Access::get<Array>(x);
    const Array& array = held != nullptr ? *held : jit::detail::value_of(x, cited(port.name));
    const bool yields = array.is_number() && kind_of(array.dtype) <= kind_of(*port.dtype);
    if (fits(port, yields ? *port.dtype : array.dtype, array.shape, std::equal_to())) return;
    found = runtime::describe(x.dtype(where), array.shape);
  }
  fail("the input {} must be {}, got {}", cited(port.name), describe(*port.dtype, port.shape),
       found);
}

/// Empty if there is none.
std::string obstacle_to_fixing(const Tensor& x) {
  const auto* array = Access::get<Array>(x);
  if (array == nullptr)
    return Access::get<Spec>(x) != nullptr ? "has no value when compiling ahead" : "is traced";
  if (array->element_count() <= Known::kMostElements) return "";
  return fmt::format("has more than {} elements", Known::kMostElements);
}

Known elements_of(const Array& array, DType dtype) {
  if (!array.is_number()) return *Weight(jit::detail::dense_on_host(array)).known();
  const Scalar number = array.number().cast(dtype);
  return is_float(dtype) ? Known{dtype, {}, {}, {number.as_double()}}
                         : Known{dtype, {}, {number.as_int64()}};
}

/// "i64[2] {4, -1}"
std::string spell(const Known& known) {
  Integers integers;
  for (const Dim& each : known.integers) integers.push_back(each.value());
  return fmt::format("{} {{{}{}}}", runtime::describe(known.dtype, known.shape),
                     fmt::join(integers, ", "), fmt::join(known.reals, ", "));
}

}  // namespace

ModelCall::ModelCall(const Function& main, const Label& label, std::span<const Tensor* const> given,
                     const std::vector<bool>& is_fixed, SourceLine where)
    : Call(where), main_(main), label_(label) {
  for (int i = 0; i < std::ssize(given); ++i) {
    if (given[i] == nullptr) continue;
    check(port(i), *given[i], where);
    if (main.graph.inputs[i].has_default) structure += fmt::format("input {}: ", i);
    if (is_fixed[i] && obstacle_to_fixing(*given[i]).empty()) {
      const Array& array = *Access::get<Array>(*given[i]);
      structure += spell(fixed_.emplace_back(i, elements_of(array, *port(i).dtype)).second);
      if (!array.is_number()) device = array.device();
    } else {
      leaves.push_back({given[i], i, false});
      structure += '_';
    }
    structure += '\n';
  }
  const auto has_device = [](const Leaf& leaf) { return !jit::detail::as_number(*leaf.tensor); };
  if (std::ranges::any_of(leaves, has_device)) device.reset();
}

std::vector<std::string> ModelCall::leaf_names() const {
  std::vector<std::string> names;
  names.reserve(leaves.size());
  for (const Leaf& leaf : leaves) names.push_back(printable(port(leaf.argument).name));
  return names;
}

std::vector<std::string> ModelCall::output_names() const {
  std::vector<std::string> names;
  names.reserve(main_.graph.outputs.size());
  for (const auto& output : main_.graph.outputs) names.push_back(printable(output.port.name));
  return names;
}

std::vector<Tensor> ModelCall::trace(std::span<const Tensor> stand_ins) const {
  const Graph& graph = main_.graph;
  std::vector<Value> inputs(graph.inputs.size());
  for (const auto& [position, known] : fixed_) inputs[position] = known;
  for (auto stand_in = stand_ins.begin(); const Leaf& leaf : leaves) {
    const Port& declared = port(leaf.argument);
    inputs[leaf.argument] = asarray({*stand_in++, where}, declared.dtype);
    Recipe::attach(inputs[leaf.argument], [&]() -> std::vector<Value> {
      const std::string obstacle = obstacle_to_fixing(*leaf.tensor);
      if (obstacle.empty()) throw DecidingInput(leaf.argument);
      throw Unknowable(
          fmt::format("depends on the input {}, which {}", cited(declared.name), obstacle));
    });
  }

  std::vector<Tensor> results;
  results.reserve(graph.outputs.size());
  for (const Value& output : Frame(main_, label_.file).trace(graph, inputs)) {
    const Port& declared = graph.outputs[results.size()].port;
    if (declared.dtype && output.dtype() != declared.dtype) {
      fail("the output {} is declared {}, but comes out {}", cited(declared.name), *declared.dtype,
           output.dtype());
    }
    const jit::detail::OpScope scope(where);
    results.push_back(output.tensor());
  }
  return results;
}

/// Fixes the symbolic axes that are 1 in this call, and says whether there were any.
bool ModelCall::fix_ones(std::span<const Tensor> stand_ins) const {
  jit::detail::Assumptions& sizes = jit::detail::assumptions();
  bool has_fixed = false;
  for (const Tensor& stand_in : stand_ins) {
    for (const Size& size : jit::detail::shape_of(stand_in)) {
      if (!size.constant() && sizes.is_known(size) && sizes.hint(size) == 1)
        has_fixed |= sizes.require_equal(size, 1, where);
    }
  }
  return has_fixed;
}

jit::detail::TracedResult ModelCall::invoke(std::span<const Tensor> stand_ins) const {
  // A named axis never broadcasts, so that one compilation serves every size. ONNX lets it, so
  // where a model turns out to rely on that, the axis is made a plain 1.
  for (;;) {
    try {
      return {nullptr, "", trace(stand_ins), output_names()};
    } catch (const Refusal& refusal) {
      throw Unsupported(fmt::format("{}: {}", label_.name, refusal.what()));
    } catch (const Failure&) {
      if (!fix_ones(stand_ins)) throw;
    }
  }
}

}  // namespace jit::onnx::detail
