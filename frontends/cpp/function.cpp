#include "frontends/cpp/function.h"

#include "base/errors.h"
#include "frontends/cpp/compilation.h"
#include "frontends/cpp/export.h"
#include "frontends/cpp/profiler/watching.h"
#include "frontends/cpp/random_stream.h"
#include "runtime/settings.h"

namespace jit::detail {
namespace {

using runtime::Clock;
using runtime::milliseconds;

constexpr std::size_t kSuspiciousCompilations = 16;

Inputs inputs_of(const Call& call) {
  return {call, [&](std::size_t leaf) { return call.leaf_names()[leaf]; }};
}

/// Whether `code` takes the inputs of a signature that has no symbols.
bool serves(const Loaded& code, const Compiled& fixed) {
  if (fixed.plan()->symbol_count > 0) return false;
  const auto somewhere = runtime::Array::allocate(runtime::backend_for(Device::cpu()), bool_, {});
  std::vector<runtime::Array> inputs(fixed.labels().inputs.size());
  std::vector<const runtime::Array*> pointers(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Plan::Buffer& buffer = fixed.plan()->buffers[i];
    inputs[i] = {.dtype = buffer.dtype, .storage = buffer.is_number ? nullptr : somewhere.storage};
    for (const Size& size : buffer.shape) inputs[i].shape.push_back(size.evaluate({}));
    pointers[i] = &inputs[i];
  }
  return std::holds_alternative<runtime::Binding>(code.bind(pointers));
}

}  // namespace

Parameters parameters_of(const Arguments& call, const TracedResult& result,
                         const Options& options) {
  Parameters parameters{.structure = call.structure, .outline = result.outline};
  for (int input = 0; input < std::ssize(call.leaves); ++input) {
    if (std::ranges::count(options.donate, call.leaves[input].argument) > 0)
      parameters.donated_inputs.push_back(input);
  }
  return parameters;
}

void FunctionImpl::save(const Compiled& latest, const std::string& path,
                        const std::vector<Target>& targets) {
  if (Trace::current() != nullptr) fail("a program cannot be saved inside a trace");
  const std::lock_guard lock(tracing_);
  const auto is_latest = [&](const Signature& x) { return x.code->compilation.get() == &latest; };
  const Signature& own = *std::ranges::find_if(signatures_, is_latest);
  const Signature& chosen =
      *std::find_if(signatures_.rbegin(), signatures_.rend(), [&](const Signature& x) {
        return is_latest(x) || (x.parameters.structure == own.parameters.structure &&
                                x.device == own.device && serves(*x.code, latest));
      });
  save_program(path, *chosen.code->compilation, options_.name, chosen.parameters, targets);
}

const FunctionImpl::Signature& FunctionImpl::compile(const Call& call, const Inputs& inputs,
                                                     Device device, const std::string& reason) {
  const Compiling compiling(options_.name);
  const Clock::time_point start = Clock::now();
  const bool is_op = role_ == Role::eager_op || role_ == Role::strided_copy;
  std::vector<bool> varying = history_.varying_axes(inputs.arrays);
  for (std::size_t i = 0; const runtime::Array* input : inputs.arrays) {
    for (const std::int64_t size : input->shape) {
      if (is_op) varying[i++] = size != 1;
    }
  }

  Signature signature{{}, device, nullptr, {}};
  TracedResult result;
  Recording recording;
  {
    Trace trace(options_.name, inputs.device, false, call.where);
    const StandIns stand_ins = add_inputs(trace, call, options_, varying);
    recording = record(trace, call, stand_ins, result, role_ == Role::strided_copy);
    device = trace.device();
    for (int input = 0; input < std::ssize(stand_ins.shapes); ++input) {
      for (int axis = 0; axis < std::ssize(stand_ins.shapes[input]); ++axis) {
        if (const std::optional<int> symbol = stand_ins.shapes[input][axis].as_symbol()) {
          signature.fixed_at.emplace(std::pair(input, axis),
                                     trace.sizes().symbols()[*symbol].replaced_at);
        }
      }
    }
  }
  signature.parameters = parameters_of(call, result, options_);
  if (role_ == Role::user) warn_of_captured_key(recording, options_.name);
  const double trace_ms = milliseconds(Clock::now() - start);

  std::optional<os::DelayFork> delay(std::in_place);  // from here on, none of the user's code runs
  const auto compilation =
      std::make_shared<Compilation>(std::move(recording), options_, Target(device));
  const Clock::time_point compiled = Clock::now();
  auto code = std::make_shared<Loaded>(compilation, device);
  code->result = std::move(result);
  code->is_eager_op = is_op;
  if (is_op) code->executable.set_check_lines(nullptr);
  signature.code = std::move(code);
  calls_.note_compilation(compilation, trace_ms, reason);
  calls_.note_load(milliseconds(Clock::now() - compiled));
  history_.add(inputs.arrays);
  signatures_.push_back(std::move(signature));
  delay.reset();

  if (!is_op) {
    runtime::log_info(fmt::format("{}: {} for {} in {:.2f} ms{}{}", options_.name,
                                  compilation->was_on_disk() ? "loaded from disk" : "compiled",
                                  describe_call(call, inputs.arrays),
                                  milliseconds(Clock::now() - start),
                                  reason.empty() ? "" : ", because ", reason));
    if (signatures_.size() == kSuspiciousCompilations) {
      runtime::warn(fmt::format("{} has been compiled {} times, lately because {}", options_.name,
                                kSuspiciousCompilations, reason));
    }
  }
  return signatures_.back();
}

Bound FunctionImpl::bind_or_compile(const Call& call, const Inputs& inputs, Arrays arguments,
                                    Device device) {
  const auto bound = [&](const Signature& signature, runtime::Binding& binding) {
    return Bound{signature.code, std::move(binding), describe_call(call, inputs.arrays)};
  };
  const std::lock_guard lock(tracing_);

  // The oldest first, since its sizes are the most static. The reason comes from the newest.
  std::string reason;
  for (const Signature& signature : signatures_) {
    if (signature.parameters.structure != call.structure || signature.device != device) continue;
    auto fit = signature.code->bind(arguments);
    if (auto* binding = std::get_if<runtime::Binding>(&fit)) return bound(signature, *binding);
    const auto& mismatch = std::get<runtime::Mismatch>(fit);
    reason = signature.code->explain(mismatch);
    const auto fixed = signature.fixed_at.find({mismatch.input, mismatch.axis});
    if (fixed != signature.fixed_at.end() && fixed->second.file != nullptr) {
      reason += fmt::format(", and {} relies on that size", to_string(fixed->second));
    }
  }
  if (reason.empty() && !signatures_.empty()) {
    const Signature& newest = signatures_.back();
    reason = newest.device != device
                 ? fmt::format("the device is {}, not {}", device, newest.device)
                 : describe_change(newest.parameters.structure, call.structure);
  }

  const Signature& signature = compile(call, inputs, device, reason);
  auto fit = signature.code->bind(arguments);
  if (auto* binding = std::get_if<runtime::Binding>(&fit)) return bound(signature, *binding);
  bug("a call does not fit its own trace: {}",
      signature.code->explain(std::get<runtime::Mismatch>(fit)));
}

std::shared_ptr<const Bound> FunctionImpl::find(const Call& call, Inputs& inputs,
                                                Arrays arguments) {
  const Device device = inputs.device ? *inputs.device : default_device();
  const CallKey key(call.structure, device, arguments);
  if (std::shared_ptr<const Bound> bound = calls_.find(key)) return bound;
  std::shared_ptr<const Bound> bound =
      calls_.insert(key, bind_or_compile(call, inputs, arguments, device));
  inputs.start = Clock::now();  // compiling is reported apart
  return bound;
}

std::shared_ptr<const void> FunctionImpl::run(const Call& call, std::vector<Tensor>& results) {
  Inputs inputs = inputs_of(call);
  const std::shared_ptr<const Bound> bound = find(call, inputs, inputs.arrays);
  results = invoke(*bound, call, inputs, options_.donate);
  return bound->code->result.skeleton;
}

void FunctionImpl::run_into(const Call& call, std::span<const Tensor> outputs,
                            const std::string& structure) {
  Inputs inputs = inputs_of(call);
  if (!inputs.device && !outputs.empty()) inputs.device = outputs[0].device(call.where);
  std::vector<const runtime::Array*> arguments(inputs.arrays.begin(), inputs.arrays.end());
  if (role_ == Role::strided_copy) arguments.push_back(&array_of(outputs[0]));
  const std::shared_ptr<const Bound> bound = find(call, inputs, arguments);
  if (structure != bound->code->result.structure) {
    fail("the outputs are arranged as {}, but the results as {}", structure,
         bound->code->result.structure);
  }
  invoke_into(*bound, call, inputs, options_.donate, outputs);
}

}  // namespace jit::detail
