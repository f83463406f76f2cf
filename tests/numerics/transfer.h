#pragma once

#include <functional>
#include <vector>

#include <jit/options.h>
#include <jit/tensor.h>

#include "numerics/reference/array.h"

// Moves values between the reference and the library as raw bits, with no kernel in between.

namespace jit::test {

using Tensors = std::vector<Tensor>;

/// Where the elements of a tensor lie in its buffer, in elements.
struct Layout {
  std::int64_t offset = 0;
  /// Row-major if empty.
  Ints strides{};
};

/// A tensor on the default device, or a host number if `x` is weak.
Tensor upload(const Array& x, const Layout& layout = {});
Tensors upload(const Arrays& arrays);

/// The scalar `x` as a constant of the graph that is being traced.
Tensor literal(const Array& x);

/// Tensors with no axes as the elements of one vector, which is cheaper than an output for each.
Tensor lined_up(const Tensors& scalars);

Array download(const Tensor& tensor);
Arrays download(const Tensors& tensors);

using Body = std::function<Tensors(const Tensors&)>;

/// Traces `body` and calls it once.
Arrays run(const Body& body, const Arrays& inputs, const Options& options = {});

}  // namespace jit::test
