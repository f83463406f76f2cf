#pragma once

#include <string_view>
#include <vector>

#include "numerics/transfer.h"

namespace jit::test {

/// An elementwise op of the library. The reference knows it by its name.
struct Op {
  std::string_view name;
  int arity;
  Tensor (*apply)(const Tensors& operands);

  /// Whether operands that are all of `dtype` are allowed.
  bool accepts(DType dtype) const;
};

const std::vector<Op>& all_ops();
const Op& op_named(std::string_view name);

/// The reference knows these by their names too.
struct Reduction {
  std::string_view name;
  Tensor (*apply)(const Tensor& x, const Axes& axes, bool keepdims);
};

const std::vector<Reduction>& all_reductions();
const Reduction& reduction_named(std::string_view name);

struct Activation {
  std::string_view name;
  Tensor (*apply)(const Tensor& x);
};

const std::vector<Activation>& all_activations();

}  // namespace jit::test
