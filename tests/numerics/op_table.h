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

}  // namespace jit::test
