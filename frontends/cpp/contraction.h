#pragma once

#include <vector>

#include <jit/tensor.h>

#include "frontends/cpp/axes.h"

namespace jit::detail {

using Labels = AxisList;

/// A tensor with a different label on each axis.
struct Labelled {
  Tensor tensor;
  Labels labels;
};

/// For formulas: the product of the terms, summed over the labels that `output` lacks. Axes of one
/// label must have one size. It takes two terms at a time, the cheapest pair first.
Tensor contract(std::vector<Labelled> terms, const Labels& output);

}  // namespace jit::detail
