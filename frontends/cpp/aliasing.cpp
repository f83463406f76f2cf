#include "frontends/cpp/aliasing.h"

#include <algorithm>
#include <atomic>
#include <list>

#include "base/errors.h"
#include "runtime/direct_outputs.h"

namespace jit::detail {
namespace {

using runtime::Array;

bool is_given_up(const Arguments::Leaf& leaf, std::span<const int> donated) {
  return leaf.movable && std::ranges::find(donated, leaf.argument) != donated.end();
}

const Array& checked_output(const Bound& bound, const Tensor& tensor, std::size_t i) {
  const Plan& plan = bound.code->executable.plan();
  const Array& output = array_of(tensor);
  const DType dtype = plan.buffers[plan.input_count + i].dtype;
  const runtime::Extents& shape = bound.binding.output_shapes[i];
  if (output.is_number() || output.dtype != dtype || output.shape != shape) {
    fail("output {} must be {}, got {}", i, runtime::describe(dtype, shape),
         output.is_number() ? "a number" : runtime::describe(output.dtype, output.shape));
  }
  const Device device = bound.code->executable.backend().device();
  if (output.device() != device) {
    fail("mixed devices: output {} is on {}, the call on {}", i, output.device(), device);
  }
  if (!output.storage->is_writable()) fail("output {} was borrowed through a const pointer", i);
  if (output.storage->captures > 0) fail("output {} is frozen: a traced function captured it", i);
  if (std::ranges::count(output.strides, 0) > 0) fail("output {}'s elements share memory", i);
  return output;
}

}  // namespace

void reuse_donated(const Bound& bound, const Arguments& call, Arrays inputs,
                   std::span<const int> donated, std::span<Array> outputs) {
  // One handle may have been passed twice, which no reference count shows.
  std::vector<const Array*> sorted(inputs.begin(), inputs.end());
  std::ranges::sort(sorted);
  std::list<std::size_t> unused;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::shared_ptr<runtime::Storage>& storage = inputs[i]->storage;
    if (is_given_up(call.leaves[i], donated) && Access::is_only_handle(*call.leaves[i].tensor) &&
        storage.use_count() == 1 && !storage->is_borrowed() &&
        std::ranges::equal_range(sorted, inputs[i]).size() == 1) {
      unused.push_back(i);
    }
  }
  // Our writes must come after the reads of a thread that has just dropped its handle.
  std::atomic_thread_fence(std::memory_order_acquire);

  // State usually comes back in the order in which it went in, so the first try fits.
  const Plan& plan = bound.code->executable.plan();
  for (std::size_t buffer = plan.input_count; Array& output : outputs) {
    const auto fits = [&](std::size_t input) { return may_overwrite(plan, buffer, input); };
    if (const auto found = std::ranges::find_if(unused, fits); found != unused.end()) {
      output = *inputs[*found];
      output.dtype = plan.buffers[buffer].dtype;
      unused.erase(found);
    }
    ++buffer;
  }
}

void consume_donated(const Arguments& call, std::span<const int> donated) {
  for (const Arguments::Leaf& leaf : call.leaves) {
    // It was passed as an rvalue, so it is not really const.
    if (is_given_up(leaf, donated)) const_cast<Tensor&>(*leaf.tensor) = Tensor();
  }
}

std::vector<Array> direct_outputs(const Bound& bound, Arrays inputs,
                                  std::span<const Tensor> outputs) {
  const Plan& plan = bound.code->executable.plan();
  if (std::ssize(outputs) != plan.output_count) {
    fail("there are {} results, but {} outputs for them", plan.output_count, outputs.size());
  }
  SmallVector<const Array*> checked;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    checked.push_back(&checked_output(bound, outputs[i], i));
  return runtime::direct_outputs(plan, inputs, checked);
}

}  // namespace jit::detail
