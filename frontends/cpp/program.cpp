#include <deque>
#include <sstream>

#include "base/errors.h"
#include "frontends/cpp/compilation.h"
#include "frontends/cpp/export.h"
#include "frontends/cpp/function.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/profiler/watching.h"
#include "frontends/cpp/tools.h"

namespace jit {
namespace detail {
namespace {

/// A program's arguments, each converted if that makes it what the Plan takes.
class ProgramCall : public Arguments {
 public:
  ProgramCall(const Compiled& compilation, std::optional<Device> home,
              const std::vector<Tensor>& inputs, bool movable, SourceLine line)
      : Arguments{line} {
    const Plan& plan = *compilation.plan();
    const std::size_t expected = compilation.labels().inputs.size();
    if (Trace::current() != nullptr)
      fail("a compiled program cannot be called inside a trace; call the function");
    if (inputs.size() != expected) fail("takes {} inputs, got {}", expected, inputs.size());

    for (const Tensor& input : inputs) {
      const auto* array = Access::get<runtime::Array>(input);
      if (array != nullptr && !array->is_number() && !plan.buffers[leaves.size()].is_number)
        device = array->device();
      leaves.push_back({&input, static_cast<int>(leaves.size()), movable});
      structure += "_\n";
    }
    if (!device) device = home;
    if (!device) {
      const bool is_cuda = Target(plan.target).is_cuda();
      device = !is_cuda                     ? Device::cpu()
               : default_device().is_cuda() ? default_device()
                                            : Device::cuda();
    }
    for (Leaf& leaf : leaves) {
      const auto* array = Access::get<runtime::Array>(*leaf.tensor);
      if (array == nullptr) continue;
      if (auto other = convert(*leaf.tensor, *array, plan.buffers[leaf.argument])) {
        leaf.tensor = &converted_.emplace_back(std::move(*other));
      }
    }
  }

 private:
  std::optional<Tensor> convert(const Tensor& tensor, const runtime::Array& array,
                                const Plan::Buffer& buffer) const {
    if (!array.is_dense()) return Access::make(dense_copy(array));
    if (!array.shape.empty() || kind_of(array.dtype) > kind_of(buffer.dtype)) return std::nullopt;
    if (!buffer.is_number) {
      return array.is_number() ? std::optional(asarray({tensor, where}, buffer.dtype, device))
                               : std::nullopt;
    }
    const Scalar value = is_float(buffer.dtype)  ? Scalar::of(tensor.item<double>(where))
                         : array.dtype == uint64 ? Scalar::of(tensor.item<std::uint64_t>(where))
                                                 : Scalar::of(tensor.item<std::int64_t>(where));
    return Access::make(runtime::Array::of_number(value.cast(buffer.dtype)));
  }

  std::deque<Tensor> converted_;
};

std::vector<Program::Port> ports_of(const Compiled& compiled, std::span<const std::string> names,
                                    int first_buffer) {
  const std::vector<std::string>& symbols = compiled.labels().symbols;
  std::vector<Program::Port> ports(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Plan::Buffer& buffer = compiled.plan()->buffers[first_buffer + i];
    ports[i] = {names[i], buffer.dtype};
    for (const Size& size : buffer.shape) {
      const std::optional<int> symbol = size.as_symbol();
      ports[i].shape.push_back(size.constant() ? Spec::Axis(*size.constant())
                               : symbol        ? symbols[*symbol]
                                               : to_string(size));
    }
  }
  return ports;
}

}  // namespace

class ProgramImpl {
 public:
  ProgramImpl(std::shared_ptr<const Compiled> compiled, std::string label, Parameters passed,
              std::optional<Device> home)
      : compilation(std::move(compiled)),
        name(std::move(label)),
        parameters(std::move(passed)),
        home(home),
        calls(name) {}

  Inputs inputs_of(const Arguments& call) const {
    return {call, [&](std::size_t input) { return compilation->labels().inputs[input]; }};
  }

  std::shared_ptr<const Bound> find(const Arguments& call, Inputs& inputs) {
    const CallKey key("", *inputs.device, inputs.arrays);
    if (std::shared_ptr<const Bound> bound = calls.find(key)) return bound;
    const std::shared_ptr<const Loaded> code = load(*inputs.device);
    auto fit = code->bind(inputs.arrays);
    if (const auto* mismatch = std::get_if<runtime::Mismatch>(&fit))
      fail("{}", code->explain(*mismatch));
    inputs.start = runtime::Clock::now();
    return calls.insert(key, {code, std::get<runtime::Binding>(std::move(fit)),
                              describe_call(call, inputs.arrays)});
  }

  const std::shared_ptr<const Compiled> compilation;
  const std::string name;
  const Parameters parameters;
  const std::optional<Device> home;
  BoundCalls calls;

 private:
  std::shared_ptr<const Loaded> load(Device device) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Loaded>& code = loaded_[to_string(device)];
    if (code == nullptr) {
      const Compiling loading(name, kLoadPhase);
      const runtime::Clock::time_point start = runtime::Clock::now();
      const std::shared_ptr<const Compiled> variant = compilation->variant_for(device);
      code = std::make_shared<Loaded>(variant != nullptr ? variant : compilation, device);
      calls.note_load(runtime::milliseconds(runtime::Clock::now() - start));
    }
    return code;
  }

  os::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Loaded>> loaded_;
};

Program make_program(Recording recording, const Options& options, const Target& target,
                     Parameters parameters, double trace_ms) {
  const Target resolved = target == Target::cpu() ? Target(Device::cpu()) : target;
  return make_program(std::make_shared<Compilation>(std::move(recording), options, resolved),
                      options.name, std::move(parameters), trace_ms);
}

Program make_program(std::shared_ptr<const Compiled> compiled, const std::string& name,
                     Parameters parameters, double trace_ms, std::optional<Device> home) {
  auto impl = std::make_shared<ProgramImpl>(compiled, name, std::move(parameters), home);
  impl->calls.note_compilation(std::move(compiled), trace_ms, "");
  return Access::make(std::move(impl));
}

}  // namespace detail

std::vector<Tensor> Program::call(detail::Argument<std::vector<Tensor>> tensors,
                                  SourceLine where) const {
  return located(impl_->name, where, [&] {
    const detail::ProgramCall call(*impl_->compilation, impl_->home, tensors.get(),
                                   tensors.movable(), where);
    detail::Inputs inputs = impl_->inputs_of(call);
    return invoke(*impl_->find(call, inputs), call, inputs, impl_->parameters.donated_inputs);
  });
}

std::vector<Tensor> Program::call_flattened(const detail::Flattened& arguments) const {
  // Plain tensors may stand for a tree's leaves. Any other argument must be one that was compiled.
  located(impl_->name, arguments.where, [&] {
    std::istringstream compiled(impl_->parameters.structure);
    std::istringstream passed(arguments.structure);
    for (std::string tree; std::getline(passed, tree);) {
      for (std::string known = "_"; known != tree;) {
        if (!std::getline(compiled, known)) fail("it was not compiled for the argument {}", tree);
      }
    }
  });
  return call(arguments.tensors, arguments.where);
}

void Program::call_into(const std::vector<Tensor>& outputs, const std::vector<Tensor>& tensors,
                        SourceLine where) const {
  located(impl_->name, where, [&] {
    const detail::ProgramCall call(*impl_->compilation, impl_->home, tensors, false, where);
    detail::Inputs inputs = impl_->inputs_of(call);
    invoke_into(*impl_->find(call, inputs), call, inputs, {}, outputs);
  });
}

std::vector<Program::Port> Program::inputs() const {
  const detail::Compiled& compiled = *impl_->compilation;
  return detail::ports_of(compiled, compiled.labels().inputs, 0);
}

std::vector<Program::Port> Program::outputs() const {
  const detail::Compiled& compiled = *impl_->compilation;
  return detail::ports_of(compiled, compiled.labels().outputs, compiled.plan()->input_count);
}

void Program::save(const std::string& path, const std::vector<Target>& targets,
                   SourceLine where) const {
  located("save", where, [&] {
    detail::save_program(path, *impl_->compilation, impl_->name, impl_->parameters, targets);
  });
}

std::string Program::dump(Stage stage) const { return impl_->compilation->dump(stage); }
std::string Program::explain() const { return impl_->compilation->explain(); }
Report Program::report() const { return impl_->calls.report(); }
void Program::reset_report() const { impl_->calls.reset_timings(); }

Device tools::home_of(const Program& program) { return detail::Access::impl(program).home.value(); }

std::pair<std::string, std::string> tools::trees_of(const Program& program) {
  const detail::Parameters& parameters = detail::Access::impl(program).parameters;
  return {parameters.structure, parameters.outline};
}

std::string tools::draw(const Program& program, Stage stage) {
  return detail::Access::impl(program).compilation->draw(stage);
}

}  // namespace jit
