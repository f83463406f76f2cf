#include "frontends/cpp/invoke.h"

#include <algorithm>
#include <atomic>

#include "base/errors.h"
#include "frontends/cpp/op.h"

namespace jit::detail {
namespace {

using runtime::Array;

bool contains(std::span<const int> values, std::size_t value) {
  return std::ranges::find(values, static_cast<int>(value)) != values.end();
}

bool is_given_up(const Call::Leaf& leaf, std::span<const int> donated) {
  return leaf.movable && contains(donated, leaf.argument);
}

const Plan::Buffer& output_buffer(const Bound& bound, std::size_t output) {
  const Plan& plan = bound.code->executable.plan();
  return plan.buffers[plan.input_count + output];
}

/// Gives outputs the memory of donated inputs that are ours and that nothing else can see.
void reuse_donated(const Bound& bound, const Call& call, Arrays inputs,
                   std::span<const int> donated, std::span<Array> outputs) {
  // One handle may have been passed twice, which no reference count shows.
  std::vector<const Array*> sorted(inputs.begin(), inputs.end());
  std::ranges::sort(sorted);
  std::vector<bool> is_free;
  for (const Call::Leaf& leaf : call.leaves) {
    const Array* input = inputs[is_free.size()];
    is_free.push_back(is_given_up(leaf, donated) && Access::is_only_handle(*leaf.tensor) &&
                      input->storage.use_count() == 1 && !input->storage->is_borrowed() &&
                      std::ranges::equal_range(sorted, input).size() == 1);
  }
  is_free.resize(inputs.size());
  std::atomic_thread_fence(
      std::memory_order_acquire);  // after the reads of whoever dropped a handle

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Plan::Buffer& buffer = output_buffer(bound, i);
    const auto found =
        std::ranges::find_if(buffer.may_overwrite, [&](int input) { return is_free[input]; });
    if (found == buffer.may_overwrite.end()) continue;
    is_free[*found] = false;
    outputs[i] = *inputs[*found];
    outputs[i].dtype = buffer.dtype;
  }
}

const Array& checked_output(const Bound& bound, const Tensor& tensor, std::size_t i) {
  const Array& output = array_of(tensor);
  const DType dtype = output_buffer(bound, i).dtype;
  const runtime::Extents& shape = bound.binding.output_shapes[i];
  if (output.is_number() || output.dtype != dtype || output.shape != shape) {
    fail("output {} must be {}, got {}", i, runtime::describe(dtype, shape),
         output.is_number() ? "a number" : runtime::describe(output.dtype, output.shape));
  }
  const Device device = bound.code->executable.backend().device();
  if (output.device() != device)
    fail("mixed devices: output {} is on {}, the call on {}", i, output.device(), device);
  if (!output.storage->is_writable()) fail("output {} was borrowed through a const pointer", i);
  if (output.storage->captures > 0)
    fail("output {} is frozen, since a traced function has captured it", i);
  if (std::ranges::count(output.strides, 0) > 0)
    fail("output {} is a broadcast, whose elements share memory", i);
  return output;
}

bool can_write_directly(const Array& output, const Plan::Buffer& buffer, Arrays inputs) {
  if (buffer.strides.empty() && !output.is_dense()) return false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!output.overlaps(*inputs[i])) continue;
    if (output.data != inputs[i]->data || !contains(buffer.may_overwrite, i)) return false;
  }
  return true;
}

void run(const Bound& bound, Inputs& inputs, std::span<Array> outputs) {
  for (const Array& capture : bound.code->captures) inputs.arrays.push_back(&capture);
  bound.code->executable.run(bound.binding, inputs.arrays, outputs, bound.timings, inputs.start);
}

}  // namespace

Loaded::Loaded(std::shared_ptr<const Compilation> compiled, Device device)
    : compilation(std::move(compiled)),
      executable(compilation->plan(), runtime::backend_for(device)) {
  for (const auto& [array, where] : compilation->captures()) {
    captures.push_back(array_of(Access::make(array).to(device, where)));
  }
}

std::variant<runtime::Binding, runtime::Mismatch> Loaded::bind(Arrays arguments) const {
  std::vector<const Array*> all(arguments.begin(), arguments.end());
  for (const Array& capture : captures) all.push_back(&capture);
  return runtime::bind(executable.plan(), all);
}

std::string Loaded::explain(const runtime::Mismatch& mismatch) const {
  const std::vector<std::string>& names = compilation->input_names();
  if (mismatch.input >= std::ssize(names)) return "an output " + mismatch.text;
  if (mismatch.input >= 0) return names[mismatch.input] + " " + mismatch.text;

  std::string text = mismatch.text;
  if (const std::string line = compilation->source_line(mismatch.op); !line.empty())
    text += " at " + line;
  for (std::size_t symbol = 0; const std::string& name : compilation->symbol_names()) {
    text += fmt::format("; s{} is {}", symbol++, name);
  }
  return text;
}

Inputs::Inputs(const Call& call, const std::function<std::string(std::size_t)>& name_of)
    : device(call.device) {
  arrays.reserve(call.leaves.size());
  for (const Call::Leaf& leaf : call.leaves) {
    try {
      arrays.push_back(&array_of(*leaf.tensor));
    } catch (const Failure& failure) {
      fail("{}: {}", name_of(arrays.size()), failure.what());
    }
    if (arrays.back()->is_number()) continue;
    const Device own = arrays.back()->device();
    if (own != device.value_or(own)) {
      fail("mixed devices: {} is on {}, and the rest on {}; move it with .to(device)",
           name_of(arrays.size() - 1), own, *device);
    }
    device = own;
  }
}

void consume_donated(const Call& call, std::span<const int> donated) {
  for (const Call::Leaf& leaf : call.leaves) {
    // It was passed as an rvalue, so it is not really const.
    if (is_given_up(leaf, donated)) const_cast<Tensor&>(*leaf.tensor) = Tensor();
  }
}

std::vector<Tensor> invoke(const Bound& bound, const Call& call, Inputs& inputs,
                           std::span<const int> donated) {
  std::vector<Array> outputs(bound.binding.output_shapes.size());
  if (!donated.empty()) {
    reuse_donated(bound, call, inputs.arrays, donated, outputs);
  }
  run(bound, inputs, outputs);
  consume_donated(call, donated);

  std::vector<Tensor> results;
  results.reserve(outputs.size());
  for (Array& output : outputs) results.push_back(Access::make(std::move(output)));
  return results;
}

void invoke_into(const Bound& bound, const Call& call, Inputs& inputs, std::span<const int> donated,
                 std::span<const Tensor> tensors) {
  if (tensors.size() != bound.binding.output_shapes.size()) {
    fail("there are {} results, but {} outputs for them", bound.binding.output_shapes.size(),
         tensors.size());
  }
  // What cannot be written in place is computed aside and copied.
  std::vector<Array> outputs(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Array& output = checked_output(bound, tensors[i], i);
    for (std::size_t j = 0; j < i; ++j) {
      const Array& other = array_of(tensors[j]);
      const bool may_interleave =
          !output.is_dense() && !other.is_dense() && output.data != other.data;
      if (!may_interleave && output.overlaps(other)) fail("outputs {} and {} overlap", j, i);
    }
    if (can_write_directly(output, output_buffer(bound, i), inputs.arrays)) outputs[i] = output;
  }
  run(bound, inputs, outputs);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (outputs[i].data != array_of(tensors[i]).data) copy_into(array_of(tensors[i]), outputs[i]);
  }
  consume_donated(call, donated);
}

}  // namespace jit::detail
