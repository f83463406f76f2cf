// What the templates of trace.h call.

#include <algorithm>

#include "base/errors.h"
#include "frontends/cpp/aliasing.h"
#include "frontends/cpp/function.h"
#include "frontends/cpp/profiler/watching.h"
#include "frontends/cpp/random_stream.h"

namespace jit::detail {
namespace {

std::shared_ptr<const Compiled> latest_of(FunctionImpl& function, std::string_view verb) {
  if (std::shared_ptr<const Compiled> latest = function.calls().latest()) return latest;
  fail("{} has not been called yet; call it, or {} what compile() returns", function.options().name,
       verb);
}

}  // namespace

FunctionBase::FunctionBase(Options options, int parameter_count, SourceLine where) {
  const auto check = [&](const char* option, int argument) {
    if (argument >= 0 && argument < parameter_count) return;
    fail("Options::{} names argument {}, but the function has {}", option, argument,
         parameter_count);
  };
  located("trace", where, [&] {
    for (const int argument : options.donate) check("donate", argument);
    for (const SymbolicAxis& axis : options.symbolic_axes) check("symbolic_axes", axis.argument);
  });
  impl_ = std::make_shared<FunctionImpl>(std::move(options), FunctionImpl::Role::user);
}

std::shared_ptr<const void> FunctionBase::run(const Call& call,
                                              std::vector<Tensor>& results) const {
  if (Trace::current() == nullptr) {
    return located(impl_->options().name, call.where, [&] { return impl_->run(call, results); });
  }
  std::vector<Tensor> arguments;
  arguments.reserve(call.leaves.size());
  for (const Call::Leaf& leaf : call.leaves) arguments.push_back(*leaf.tensor);
  TracedResult inlined = call.invoke(arguments);
  consume_donated(call, impl_->options().donate);
  results = std::move(inlined.tensors);
  // A result is never weak, whether or not the call is inlined.
  for (Tensor& result : results) result = asarray({result, call.where});
  return inlined.skeleton;
}

void FunctionBase::run_into(const Call& call, std::span<const Tensor> outputs,
                            const std::string& structure) const {
  located(impl_->options().name, call.where, [&] {
    if (Trace::current() != nullptr)
      fail("call_into cannot be traced, since it writes memory; call the function");
    impl_->run_into(call, outputs, structure);
  });
}

Program FunctionBase::compile(const Call& call, const Target& target) const {
  const Options& options = impl_->options();
  return located(options.name, call.where, [&] {
    const Compiling compiling(options.name);
    const runtime::Clock::time_point start = runtime::Clock::now();
    Recording recording;
    TracedResult result;
    {
      Trace trace(options.name, target.is_cuda() ? Device::cuda() : Device::cpu(), true,
                  call.where);
      recording = record(trace, call, add_inputs(trace, call, options, {}), result, false);
    }
    warn_of_captured_key(recording, options.name);
    return make_program(std::move(recording), options, target, parameters_of(call, result, options),
                        runtime::milliseconds(runtime::Clock::now() - start));
  });
}

std::string FunctionBase::dump(Stage stage, SourceLine where) const {
  return located("dump", where, [&] { return latest_of(*impl_, "dump")->dump(stage); });
}

std::string FunctionBase::explain(SourceLine where) const {
  return located("explain", where, [&] { return latest_of(*impl_, "explain")->explain(); });
}

void FunctionBase::save(const std::string& path, const std::vector<Target>& targets,
                        SourceLine where) const {
  located("save", where, [&] { impl_->save(*latest_of(*impl_, "save"), path, targets); });
}

Report FunctionBase::report() const { return impl_->calls().report(); }
void FunctionBase::reset_report() const { impl_->calls().reset_timings(); }

}  // namespace jit::detail
