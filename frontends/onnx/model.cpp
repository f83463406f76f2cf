#include <algorithm>
#include <atomic>
#include <set>

#include <fmt/format.h>
#include <jit/onnx.h>

#include "frontends/cpp/tracer.h"
#include "frontends/onnx/import.h"
#include "frontends/onnx/model_call.h"
#include "frontends/onnx/names.h"
#include "runtime/os/mutex.h"
#include "runtime/os/os.h"

namespace jit::onnx {
namespace detail {
namespace {

namespace fs = std::filesystem;

/// For each of the graph's inputs, a tensor or null.
using Given = std::vector<const Tensor*>;

struct Callable : jit::detail::FunctionBase {
  Callable(Options options, std::size_t inputs)
      : FunctionBase(std::move(options), static_cast<int>(inputs), SourceLine(nullptr)) {}

  using FunctionBase::compile;
  using FunctionBase::run;
};

/// Compiled code cites the file, and may outlive the model.
const char* immortal(const std::string& file) {
  static auto& mutex = *new os::Mutex;
  const std::lock_guard lock(mutex);
  static auto& files = *new std::set<std::string>;
  return files.insert(file).first->c_str();
}

Options with_open_axes(Options options, const Graph& graph) {
  for (int input = 0; input < std::ssize(graph.inputs); ++input) {
    const Spec::Axes axes = graph.inputs[input].port.shape.value_or(Spec::Axes());
    for (int axis = 0; axis < std::ssize(axes); ++axis) {
      if (axes[axis].size < 0 || !axes[axis].name.empty())
        options.symbolic_axes.push_back({input, axis, axes[axis].name});
    }
  }
  return options;
}

}  // namespace

class ModelImpl {
 public:
  ModelImpl(Module module, const Options& options, const std::string& file)
      : label{options.name, immortal(file)},
        function(with_open_axes(options, module.main.graph), module.main.graph.inputs.size()),
        module_(std::move(module)),
        ahead_(options, graph().inputs.size()),
        decides_shapes_(graph().inputs.size()) {
    for (const auto& [port, slot, has_default] : graph().inputs) {
      if (!port.dtype) fail("the input {} has no type", cited(port.name));
      if (!has_default) inputs.push_back(port);
    }
    for (const Graph::Boundary& output : graph().outputs) outputs.push_back(output.port);
  }

  Given in_order(const std::vector<Tensor>& tensors) const {
    if (tensors.size() != inputs.size())
      fail("it takes {} inputs, got {}; {}", inputs.size(), tensors.size(), list_inputs());
    Given given(graph().inputs.size());
    for (std::size_t i = 0, next = 0; i < given.size(); ++i) {
      if (!graph().inputs[i].has_default) given[i] = &tensors[next++];
    }
    return given;
  }

  Given by_name(const std::map<std::string, Tensor>& tensors) const {
    Given given(graph().inputs.size());
    for (const auto& [name, tensor] : tensors) {
      const auto input = std::ranges::find(
          graph().inputs, name, [](const auto& each) -> auto& { return each.port.name; });
      if (input == graph().inputs.end()) fail("it has no input {}; {}", cited(name), list_inputs());
      given[input - graph().inputs.begin()] = &tensor;
    }
    for (const Port& port : inputs) {
      if (!tensors.contains(port.name))
        fail("the input {} is missing; {}", cited(port.name), list_inputs());
    }
    return given;
  }

  std::vector<Tensor> call(const Given& given, SourceLine where) {
    // What one call has learnt spares the others a trace. An inlined one leaves no trace to spare.
    const bool is_inlined = jit::detail::Trace::current() != nullptr;
    std::vector<bool> is_fixed(given.size());
    for (std::size_t i = 0; i < given.size() && !is_inlined; ++i) is_fixed[i] = decides_shapes_[i];
    return fixing_inputs(given, is_fixed, where, [&](const ModelCall& call) {
      std::vector<Tensor> results;
      function.run(call, results);
      for (std::size_t i = 0; i < given.size() && !is_inlined; ++i) {
        if (is_fixed[i]) decides_shapes_[i] = true;
      }
      return results;
    });
  }

  Program compile(const Given& given, const Target& target, SourceLine where) const {
    std::vector<bool> is_fixed(given.size());
    return fixing_inputs(given, is_fixed, where,
                         [&](const ModelCall& call) { return ahead_.compile(call, target); });
  }

  const Label label;
  const Callable function;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

 private:
  const Graph& graph() const { return module_.main.graph; }

  std::string list_inputs() const {
    std::vector<std::string> names;
    names.reserve(inputs.size());
    for (const Port& port : inputs) names.push_back(cited(port.name));
    return names.empty() ? "it needs none" : fmt::format("it needs {}", fmt::join(names, ", "));
  }

  template <class Attempt>
  std::invoke_result_t<Attempt, ModelCall> fixing_inputs(const Given& given,
                                                         std::vector<bool>& is_fixed,
                                                         SourceLine where,
                                                         const Attempt& attempt) const {
    for (;;) {
      try {
        return attempt(ModelCall(module_.main, label, given, is_fixed, where));
      } catch (const DecidingInput& input) {
        is_fixed[input.position] = true;
      }
    }
  }

  const Module module_;
  /// It takes the symbolic axes from its Specs, and not from the model.
  const Callable ahead_;
  std::vector<std::atomic<bool>> decides_shapes_;
};

namespace {

void check_size(std::uint64_t bytes) {
  if (bytes <= kLargestFile) return;
  fail("it has {} bytes, but protobuf allows {}; save it with external data", bytes, kLargestFile);
}

/// In a download cache, the model and its data are both links into one other folder.
Folders folders_of(const fs::path& model) {
  std::error_code matches_nothing;
  return {model.has_parent_path() ? model.parent_path() : ".",
          fs::canonical(model, matches_nothing).parent_path()};
}

/// `path` only names the model.
template <class Read>
Model import(const fs::path& path, Options options, SourceLine where, const Read& read) {
  const std::string subject = "cannot load " + printable(path.string());
  return located(subject, where, [&] {
    if (!options.donate.empty() || !options.symbolic_axes.empty())
      fail("a model takes neither Options::donate nor Options::symbolic_axes");
    if (options.name == Options().name) options.name = printable(path.stem().string());
    Module module = read();
    bind(module);
    if (!module.lacks.empty())
      throw Unsupported(
          fmt::format("{}: not supported: {}", subject, fmt::join(module.lacks, ", ")));
    return Model(std::make_shared<ModelImpl>(std::move(module), options,
                                             printable(path.filename().string())));
  });
}

}  // namespace
}  // namespace detail

Model load(const std::string& path, Options options, SourceLine where) {
  return detail::import(path, std::move(options), where, [&] {
    const os::InputFile file(path);
    detail::check_size(file.size());
    // On huge pages, since faults are half the time of loading otherwise.
    const std::size_t room = file.size() + 1;
    const auto unmap = [&](char* start) { os::unmap_memory(start, room); };
    const std::unique_ptr<char, decltype(unmap)> bytes(static_cast<char*>(os::map_memory(room)),
                                                       unmap);
    if (bytes == nullptr) fail("there is no memory for its {} bytes", file.size());
    file.read(0, bytes.get(), file.size());
    return detail::read_model({bytes.get(), file.size()}, detail::folders_of(path));
  });
}

Model load_bytes(std::string_view bytes, const std::optional<std::string>& folder, Options options,
                 SourceLine where) {
  return detail::import("model", std::move(options), where, [&] {
    detail::check_size(bytes.size());
    return detail::read_model(bytes, folder ? detail::Folders{*folder} : detail::Folders());
  });
}

const std::vector<Port>& Model::inputs() const { return impl_->inputs; }
const std::vector<Port>& Model::outputs() const { return impl_->outputs; }

std::vector<Tensor> Model::call(const std::vector<Tensor>& inputs, SourceLine where) const {
  return located(impl_->label.name, where,
                 [&] { return impl_->call(impl_->in_order(inputs), where); });
}

std::map<std::string, Tensor> Model::call_named(const std::map<std::string, Tensor>& inputs,
                                                SourceLine where) const {
  std::vector<Tensor> results =
      located(impl_->label.name, where, [&] { return impl_->call(impl_->by_name(inputs), where); });
  std::map<std::string, Tensor> named;
  for (std::size_t i = 0; i < results.size(); ++i)
    named.emplace(outputs()[i].name, std::move(results[i]));
  return named;
}

Program Model::compile(const Target& target, SourceLine where) const {
  std::vector<Tensor> specs;
  specs.reserve(inputs().size());
  located(impl_->label.name, where, [&] {
    for (const auto& [name, dtype, shape] : inputs()) {
      if (!shape) fail("the input {} has no shape; pass a Spec for it", detail::cited(name));
      Spec spec{*dtype, *shape};
      for (int axis = 0; axis < std::ssize(spec.shape); ++axis) {
        if (spec.shape[axis].size < 0)
          spec.shape[axis] = fmt::format("axis {} of {}", axis, detail::printable(name));
      }
      specs.push_back(spec);
    }
  });
  return compile(specs, target, where);
}

Program Model::compile(const std::vector<Tensor>& inputs, const Target& target,
                       SourceLine where) const {
  return located(impl_->label.name, where,
                 [&] { return impl_->compile(impl_->in_order(inputs), target, where); });
}

std::string Model::dump(Stage stage, SourceLine where) const {
  return impl_->function.dump(stage, where);
}
std::string Model::explain(SourceLine where) const { return impl_->function.explain(where); }
Report Model::report() const { return impl_->function.report(); }
void Model::reset_report() const { impl_->function.reset_report(); }

}  // namespace jit::onnx
