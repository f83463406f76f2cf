#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <jit/tensor.h>

#include "frontends/cpp/axes.h"

// A layer is a formula over the public ops, so that a user's own variant fuses as well as ours. The
// graph notes its name and `parameters`, which are all that it reads besides its operands.

namespace jit::detail {

using Operands = std::span<const Tensor>;

Tensor composite(std::string_view name, SourceLine where, const std::vector<Tensor>& operands,
                 const AxisList& parameters, const std::function<Tensor(Operands)>& formula);

/// `formula` gets the first operand as a float of at least 32 bits, and then the others as they
/// are. Its result is rounded back.
Tensor real_composite(std::string_view name, SourceLine where, const std::vector<Tensor>& operands,
                      const AxisList& parameters,
                      const std::function<Tensor(const Tensor&, Operands)>& formula);

/// An operand such as `eps`, which must have no axes.
Tensor setting(std::string_view name, const Tensor& value, DType dtype);

/// `x` less its maximum, so that `exp` cannot overflow. The axes may be empty.
Tensor below_maximum(const Tensor& x, const AxisList& axes);

}  // namespace jit::detail
