#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/errors.h"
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

/// A body that is written with the public ops.
using Formula = std::function<Tensor(Trace&, std::span<const Tensor>)>;
Tensor run_formula(const Op& op, const std::vector<Tensor>& operands, const Formula& formula);
/// One that has several results.
using Formulas = std::function<std::vector<Tensor>(std::span<const Tensor>)>;
std::vector<Tensor> run_formulas(const Op& op, const std::vector<Tensor>& operands,
                                 const Formulas& formulas);

/// For formulas: the value of an affine expression in the indices.
Tensor iota(const Size& formula, const Sizes& shape);
/// For formulas: a user's indices, wrapped and checked. Broadcast them only after this.
Tensor positions_of(const Tensor& indices, const Size& axis_size);

/// For an op with shapes among its arguments. Outside a trace each travels as one more operand,
/// which is never read, so that it is symbolic like any other and a new shape compiles nothing.
using ShapedBody = std::function<Traced(Trace&, std::span<const Sizes>, std::span<const Traced>)>;
Tensor run_with_shapes(const Op& op, const std::vector<Shape>& shapes, std::vector<Tensor> operands,
                       const ShapedBody& body);

Sizes shape_of(const Tensor& x);
Shape dims_of(const Sizes& shape);
/// "[batch=64, 10]"
std::string describe(const Sizes& shape);

/// While it lives, the ops that run are parts of one that the user called at `where`.
class OpScope {
 public:
  explicit OpScope(SourceLine where)
      : where_(users_line(where)), outer_(std::exchange(enclosing_op, &where_)) {}
  ~OpScope() { enclosing_op = outer_; }
  OpScope(const OpScope&) = delete;
  OpScope& operator=(const OpScope&) = delete;

 private:
  SourceLine where_;
  const SourceLine* outer_;
};

/// Runs `steps` as one op: the ops in it cite the user's line, and their errors give this name.
template <class Steps>
auto as_op(std::string_view name, SourceLine where, const Steps& steps) {
  return located(name, where, [&] {
    const OpScope scope(where);
    return steps();
  });
}

/// The same, for steps that take the tensor and its shape.
template <class Steps>
auto as_op(std::string_view name, const Operand& x, const Steps& steps) {
  const Tensor& tensor = Access::tensor(x);
  return as_op(name, Access::where(x), [&] { return steps(tensor, shape_of(tensor)); });
}

/// The user's line, for the steps of an op.
inline SourceLine op_line() { return users_line(SourceLine(nullptr)); }

/// Inside a trace, an op. Outside, other strides over the same memory.
Tensor view(const Tensor& x, const Sizes& indices, const Sizes& shape, SourceLine where);
/// The view of a slice on one axis.
Tensor slice(const Tensor& x, int axis, const Slice& range, SourceLine where);
/// The current trace's, or outside a trace one with no symbols.
Assumptions& assumptions();

// These two run at once, inside a trace too.
runtime::Array dense_copy(const runtime::Array& array);
void copy_into(const runtime::Array& destination, const runtime::Array& source);

}  // namespace jit::detail
