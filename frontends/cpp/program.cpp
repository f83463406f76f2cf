#include <deque>

#include "base/errors.h"
#include "frontends/cpp/function.h"
#include "frontends/cpp/op.h"

namespace jit {
namespace detail {
namespace {

/// A program's arguments, each converted if that makes it what the Plan takes.
class ProgramCall final : public Call {
 public:
  ProgramCall(const Compilation& compilation, const std::vector<Tensor>& inputs, bool movable,
              SourceLine line)
      : Call(line) {
    const Plan& plan = *compilation.plan();
    const std::size_t expected = plan.input_count - compilation.captures().size();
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

  TracedResult invoke(std::span<const Tensor> /*inputs*/) const override {
    bug("a program is never traced");
  }
  std::vector<std::string> leaf_names() const override {
    bug("a program's names are in its compilation");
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

}  // namespace

class ProgramImpl {
 public:
  ProgramImpl(std::shared_ptr<const Compilation> compiled, std::string label,
              std::vector<int> donated_inputs)
      : compilation(std::move(compiled)),
        name(std::move(label)),
        donated(std::move(donated_inputs)),
        calls(name) {}

  Inputs inputs_of(const Call& call) const {
    return {call, [&](std::size_t input) { return compilation->input_names()[input]; }};
  }

  std::shared_ptr<const Bound> find(const Call& call, Inputs& inputs) {
    const std::string key = call_key("", *inputs.device, inputs.arrays);
    if (std::shared_ptr<const Bound> bound = calls.find(key)) return bound;
    const std::shared_ptr<const Loaded> code = load(*inputs.device);
    auto fit = code->bind(inputs.arrays);
    if (const auto* mismatch = std::get_if<runtime::Mismatch>(&fit))
      fail("{}", code->explain(*mismatch));
    inputs.start = runtime::Clock::now();
    return calls.insert(key, {code, std::get<runtime::Binding>(std::move(fit)),
                              describe_call(call, inputs.arrays)});
  }

  const std::shared_ptr<const Compilation> compilation;
  const std::string name;
  const std::vector<int> donated;
  BoundCalls calls;

 private:
  std::shared_ptr<const Loaded> load(Device device) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Loaded>& code = loaded_[to_string(device)];
    if (code == nullptr) {
      const runtime::Clock::time_point start = runtime::Clock::now();
      code = std::make_shared<Loaded>(compilation, device);
      calls.note_load(runtime::milliseconds(runtime::Clock::now() - start));
    }
    return code;
  }

  os::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Loaded>> loaded_;
};

Program make_program(Recording recording, const Options& options, const Target& target,
                     std::vector<int> donated_inputs, double trace_ms) {
  const Target resolved = target == Target::cpu() ? target_of(Device::cpu()) : target;
  const auto compilation = std::make_shared<Compilation>(std::move(recording), options, resolved);
  auto impl = std::make_shared<ProgramImpl>(compilation, options.name, std::move(donated_inputs));
  impl->calls.note_compilation(compilation, trace_ms, "");
  return Access::make(std::move(impl));
}

}  // namespace detail

std::vector<Tensor> Program::call(detail::Argument<std::vector<Tensor>> tensors,
                                  SourceLine where) const {
  return located(impl_->name, where, [&] {
    const detail::ProgramCall call(*impl_->compilation, tensors.get(), tensors.movable(), where);
    detail::Inputs inputs = impl_->inputs_of(call);
    return invoke(*impl_->find(call, inputs), call, inputs, impl_->donated);
  });
}

void Program::call_into(const std::vector<Tensor>& outputs, const std::vector<Tensor>& tensors,
                        SourceLine where) const {
  located(impl_->name, where, [&] {
    const detail::ProgramCall call(*impl_->compilation, tensors, false, where);
    detail::Inputs inputs = impl_->inputs_of(call);
    invoke_into(*impl_->find(call, inputs), call, inputs, {}, outputs);
  });
}

std::string Program::dump(Stage stage) const { return impl_->compilation->dump(stage); }
Report Program::report() const { return impl_->calls.report(); }
void Program::reset_report() const { impl_->calls.reset_timings(); }

}  // namespace jit
