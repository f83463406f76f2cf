#include "frontends/cpp/composite.h"

#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/reduction.h"

namespace jit::detail {

Tensor composite(std::string_view name, SourceLine where, const std::vector<Tensor>& operands,
                 const AxisList& parameters, const std::function<Tensor(Operands)>& formula) {
  return run_formula({name, where, spell(parameters)}, operands, [&](Trace& trace, Operands in) {
    const Traced value = trace.lift(formula(in));
    std::vector<Traced> inputs;
    for (const Tensor& input : in) inputs.push_back(trace.lift(input));
    return Access::make(trace.composite(name, parameters, inputs, value));
  });
}

Tensor real_composite(std::string_view name, SourceLine where, const std::vector<Tensor>& operands,
                      const AxisList& parameters,
                      const std::function<Tensor(const Tensor&, Operands)>& formula) {
  return composite(name, where, operands, parameters, [&](Operands in) {
    const DType dtype = real_dtype(in[0].dtype());
    return formula(in[0].astype(working_dtype(dtype)), in.subspan(1)).astype(dtype);
  });
}

Tensor setting(std::string_view name, const Tensor& value, DType dtype) {
  if (value.ndim() != 0)
    fail("{} must have no axes, got shape {}", name, describe(shape_of(value)));
  return value.astype(dtype);
}

Tensor below_maximum(const Tensor& x, const AxisList& axes) {
  return x - reduce(MapKind::maximum, x, axes, true);
}

}  // namespace jit::detail
