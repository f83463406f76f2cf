#include "frontends/cpp/aliasing.h"

#include <algorithm>
#include <atomic>
#include <list>

#include "base/errors.h"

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

/// The memory that one of a Plan's buffers spans.
struct Span {
  std::pair<std::uintptr_t, std::uintptr_t> bytes;
  std::size_t buffer;
  const Array* array;
};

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
  const std::size_t first = plan.input_count;
  if (std::ssize(outputs) != plan.output_count) {
    fail("there are {} results, but {} outputs for them", plan.output_count, outputs.size());
  }
  std::vector<Span> spans;
  const auto add_span = [&](const Array& array, std::size_t buffer) {
    if (!array.is_number() && array.element_count() > 0)
      spans.push_back({array.byte_range(), buffer, &array});
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) add_span(*inputs[i], i);
  std::vector<Array> direct(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Array& output = checked_output(bound, outputs[i], i);
    add_span(output, first + i);
    if (output.is_dense() || !plan.buffers[first + i].strides.empty()) direct[i] = output;
  }

  std::ranges::sort(spans, {}, &Span::bytes);
  for (auto low = spans.begin(); low != spans.end(); ++low) {
    for (auto high = low + 1; high != spans.end() && high->bytes.first < low->bytes.second;
         ++high) {
      const auto [a, b] = std::ranges::minmax(*low, *high, {}, &Span::buffer);
      const bool coincide = a.array->data == b.array->data;
      if (a.buffer >= first && (coincide || a.array->is_dense() || b.array->is_dense())) {
        fail("outputs {} and {} overlap", a.buffer - first, b.buffer - first);
      }
      if (a.buffer < first && b.buffer >= first &&
          !(coincide && may_overwrite(plan, b.buffer, a.buffer))) {
        direct[b.buffer - first] = {};
      }
    }
  }
  return direct;
}

}  // namespace jit::detail
