#include "frontends/cpp/invoke.h"

#include <set>

#include "base/errors.h"
#include "frontends/cpp/aliasing.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/profiler/watched_call.h"
#include "frontends/cpp/profiler/watching.h"

namespace jit::detail {
using runtime::Array;

namespace {

void run(const Bound& bound, const Arguments& call, Inputs& inputs, std::span<Array> outputs) {
  for (const Array& capture : bound.code->captures) inputs.arrays.push_back(&capture);
  if (is_watched()) [[unlikely]]
    return run_watched(bound, inputs, outputs, call.where);
  bound.code->executable.run(bound.binding, inputs.arrays, outputs, bound.timings, inputs.start,
                             call.where);
}

/// Empties the handles of the donated tensors that launches up to `last` have written over.
void consume_overwritten(const Bound& bound, const Arguments& call, std::span<const Array> outputs,
                         const Plan::Launch& last) {
  const Plan& plan = bound.code->executable.plan();
  std::set<const runtime::Storage*> overwritten;
  for (std::size_t buffer = plan.input_count; const Array& output : outputs) {
    if (plan.buffers[buffer++].launch <= &last - plan.launches.data())
      overwritten.insert(output.storage.get());
  }
  for (const Arguments::Leaf& leaf : call.leaves) {
    if (overwritten.contains(array_of(*leaf.tensor).storage.get()))
      const_cast<Tensor&>(*leaf.tensor) = Tensor();  // it was passed as an rvalue
  }
}

std::vector<Array> captures_on(Device device, const Compiled& compilation) {
  std::vector<Array> captures;
  for (const auto& [array, where] : compilation.captures()) {
    captures.push_back(array_of(Access::make(array).to(device, where)));
  }
  return captures;
}

}  // namespace

Loaded::Loaded(std::shared_ptr<const Compiled> compiled, Device device)
    : LoadedPlan(compiled->plan(), compiled->labels(), device, captures_on(device, *compiled)),
      compilation(std::move(compiled)) {}

Inputs::Inputs(const Arguments& call, const std::function<std::string(std::size_t)>& name_of)
    : device(call.device) {
  for (const Arguments::Leaf& leaf : call.leaves) {
    const Array* array = nullptr;
    try {
      array = &array_of(*leaf.tensor);
    } catch (const Failure& failure) {
      fail("{}: {}", name_of(arrays.size()), failure.what());
    }
    arrays.push_back(array);
    if (array->is_number()) continue;
    const Device own = array->device();
    if (own != device.value_or(own)) {
      fail("mixed devices: {} is on {}, and the rest on {}; move it with .to(device)",
           name_of(arrays.size() - 1), own, *device);
    }
    device = own;
  }
}

std::vector<Tensor> invoke(const Bound& bound, const Arguments& call, Inputs& inputs,
                           std::span<const int> donated) {
  std::vector<Array> outputs(bound.binding.output_shapes.size());
  if (!donated.empty()) reuse_donated(bound, call, inputs.arrays, donated, outputs);
  try {
    run(bound, call, inputs, outputs);
  } catch (const runtime::IndexError& error) {
    consume_overwritten(bound, call, outputs, *error.launch);
    throw;
  }
  consume_donated(call, donated);

  std::vector<Tensor> results;
  results.reserve(outputs.size());
  for (Array& output : outputs) results.push_back(Access::make(std::move(output)));
  return results;
}

void invoke_into(const Bound& bound, const Arguments& call, Inputs& inputs,
                 std::span<const int> donated, std::span<const Tensor> tensors) {
  std::vector<Array> outputs = direct_outputs(bound, inputs.arrays, tensors);
  run(bound, call, inputs, outputs);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (outputs[i].data != array_of(tensors[i]).data) copy_into(array_of(tensors[i]), outputs[i]);
  }
  consume_donated(call, donated);
}

}  // namespace jit::detail
