#include "frontends/cpp/guest.h"

#include <algorithm>

#include "base/errors.h"
#include "frontends/cpp/function.h"
#include "runtime/cpu/thread_pool.h"

namespace jit::tools {
namespace {

using detail::Access;
using runtime::Array;

std::vector<Tensor> place_outputs(const detail::Bound& bound, const Guest::Host& host) {
  const Plan& plan = bound.code->executable.plan();
  const std::vector<Extents>& shapes = bound.binding.output_shapes;
  const auto backend = runtime::backend_for(bound.code->executable.backend().device());
  std::vector<Tensor> outputs(shapes.size());
  host.place(shapes, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (Access::get<Array>(outputs[i]) != nullptr) continue;
    const DType dtype = plan.buffers[plan.input_count + i].dtype;
    outputs[i] = Access::make(Array::allocate(backend, dtype, shapes[i]));
  }
  return outputs;
}

bool is_worth_sharing(const runtime::Binding& binding) {
  return std::ranges::any_of(binding.launches, [](const runtime::Binding::Launch& launch) {
    return runtime::cpu::shares_of(launch.bytes, launch.flops) > 1;
  });
}

std::shared_ptr<const detail::Compiled> latest_of(detail::FunctionImpl& function) {
  if (auto latest = function.calls().latest()) return latest;
  fail("{} has not been called yet", function.options().name);
}

}  // namespace

Tensor hosts_memory(void* data, DType dtype, Extents shape, Extents strides, Device device) {
  Array array{dtype, std::move(shape)};
  if (!strides.empty()) array.set_strides(std::move(strides));
  array.storage =
      std::make_shared<runtime::Storage>(runtime::backend_for(device), data, nullptr, true);
  array.data = static_cast<std::byte*>(data);
  return Access::make(std::move(array));
}

Guest::Guest(Options options)
    : impl_(std::make_shared<detail::FunctionImpl>(std::move(options),
                                                   detail::FunctionImpl::Role::user)) {}

std::vector<Tensor> Guest::run(const detail::Call& call, const Host& host) const {
  return located(impl_->options().name, call.where, [&] {
    if (detail::Trace::current() != nullptr) fail("it cannot be called while fusejit is tracing");
    detail::Inputs inputs(call, [&](std::size_t leaf) { return call.leaf_names()[leaf]; });
    const std::shared_ptr<const detail::Bound> bound = impl_->find(call, inputs, inputs.arrays);
    std::vector<Tensor> outputs = place_outputs(*bound, host);
    const auto step = [&] { invoke_into(*bound, call, inputs, {}, outputs); };
    run_with(host.team, is_worth_sharing(bound->binding), std::cref(step));
    // All outputs share one verdict.
    if (!outputs.empty() && !host.is_captured)
      bound->code->executable.backend().check_indices(detail::array_of(outputs[0]));
    return outputs;
  });
}

std::string Guest::dump(Stage stage) const { return latest_of(*impl_)->dump(stage); }
std::string Guest::explain() const { return latest_of(*impl_)->explain(); }
Report Guest::report() const { return impl_->calls().report(); }
void Guest::reset_report() const { impl_->calls().reset_timings(); }

}  // namespace jit::tools
