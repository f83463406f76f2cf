#include "runtime/direct_outputs.h"

#include <algorithm>

#include "base/errors.h"

namespace jit::runtime {
namespace {

/// The memory that one of a Plan's buffers spans.
struct Span {
  std::pair<std::uintptr_t, std::uintptr_t> bytes;
  std::size_t buffer;
  const Array* array;
};

}  // namespace

std::vector<Array> direct_outputs(const Plan& plan, std::span<const Array* const> inputs,
                                  std::span<const Array* const> outputs) {
  const std::size_t first = plan.input_count;
  std::vector<Span> spans;
  const auto add_span = [&](const Array& array, std::size_t buffer) {
    if (!array.is_number() && array.element_count() > 0)
      spans.push_back({array.byte_range(), buffer, &array});
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) add_span(*inputs[i], i);
  std::vector<Array> direct(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == nullptr) continue;
    const Array& output = *outputs[i];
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

}  // namespace jit::runtime
