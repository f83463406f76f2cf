#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "frontends/cpp/tracer.h"

// Each op is written once, as a recording into a trace. Outside a trace it runs as a tiny traced
// function of its own, whose sizes are symbolic, so eager and traced results cannot differ.

namespace jit::detail {

using OpBody = std::function<Traced(Trace&, std::span<const Traced>)>;

struct Op {
  /// A literal. Eager code is kept under this name, so each name has one body.
  std::string_view name;
  SourceLine where;
  /// All that the body reads besides its operands, in any spelling.
  std::string parameters{};
  /// Where it runs if no operand says.
  std::optional<Device> device{};
};

Tensor run_op(const Op& op, std::span<const Tensor> operands, const OpBody& body);

inline Tensor run_op(const Op& op, std::initializer_list<Tensor> operands, const OpBody& body) {
  return run_op(op, std::span(operands.begin(), operands.size()), body);
}

/// Inside a trace, an op. Outside, other strides over the same memory.
Tensor view(const Tensor& x, const Sizes& indices, const Sizes& shape, SourceLine where);
Sizes shape_of(const Tensor& x);
/// The current trace's, or outside a trace one with no symbols.
Assumptions& assumptions();

// These two run at once, inside a trace too.
runtime::Array dense_copy(const runtime::Array& array);
void copy_into(const runtime::Array& destination, const runtime::Array& source);

}  // namespace jit::detail
