// `fusejit run`: an exported program, a saved graph or an ONNX model on .npy files.

#include <algorithm>
#include <filesystem>
#include <iostream>

#include <fmt/format.h>

#include "commands.h"
#include "inputs.h"
#include "onnx_subject.h"

namespace jit::cli {
namespace {

/// With the names of the outputs, if they have any.
using Results = std::pair<std::vector<Tensor>, std::vector<std::string>>;

template <class Port>
std::vector<std::string> names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  return names;
}

Results run_mlir(const std::string& file, const std::vector<std::string>& texts) {
  const std::vector<Tensor> inputs = read_all_inputs(file, tools::inputs_of_mlir(file, 1), texts);
  const Program program =
      tools::compile_mlir(file, Target(default_device()), {.name = label_of(file)});
  return {program.call(inputs, SourceLine(nullptr)), {}};
}

Results run_onnx(const std::string& file, const std::vector<std::string>& texts) {
  const onnx::Model model = onnx::load(file, {}, SourceLine(nullptr));
  return {model.call(read_all_inputs(file, inputs_of(model), texts), SourceLine(nullptr)),
          names_of(model.outputs())};
}

Results run_exported(const std::string& file, const std::vector<std::string>& texts) {
  const Program program = load(file, SourceLine(nullptr));
  configure({.device = tools::home_of(program)}, SourceLine(nullptr));
  std::vector<tools::ProgramInput> wanted;
  for (const auto& [name, dtype, shape] : program.inputs())
    wanted.push_back({name, dtype, std::vector<std::int64_t>(shape.size(), 1), false});
  return {program.call(read_all_inputs(file, wanted, texts), SourceLine(nullptr)),
          names_of(program.outputs())};
}

Results run_file(const std::string& file, const std::vector<std::string>& texts) {
  if (has_extension(file, ".onnx")) return run_onnx(file, texts);
  return has_extension(file, ".mlir") ? run_mlir(file, texts) : run_exported(file, texts);
}

}  // namespace

std::string describe_ports(const Program& program) {
  std::string text;
  const auto list = [&](const char* role, const std::vector<Program::Port>& ports) {
    for (const auto& [name, dtype, shape] : ports) {
      std::vector<std::string> axes(shape.size());
      std::ranges::transform(shape, axes.begin(), [](const Spec::Axis& axis) {
        return axis.name.empty() ? std::to_string(axis.size) : escaped(axis.name);
      });
      text += fmt::format("{:<8}{}: {}[{}]\n", role, escaped(name), to_string(dtype),
                          fmt::join(axes, ", "));
    }
  };
  list("input", program.inputs());
  list("output", program.outputs());
  return text;
}

void run(const RunOptions& options) {
  const auto [outputs, names] = run_file(options.file, options.inputs);

  std::error_code error;
  std::filesystem::create_directories(options.output_dir, error);
  if (error) throw Error(fmt::format("cannot create {}: {}", options.output_dir, error.message()));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    // Never a name from the file, which could be a path.
    const std::string path =
        std::filesystem::path(options.output_dir) / fmt::format("output{}.npy", i);
    const bool is_bf16 = outputs[i].dtype() == bfloat16;
    save_npy(path, is_bf16 ? outputs[i].astype(float32) : outputs[i], SourceLine(nullptr));
    std::cout << path << ": " << (names.empty() ? "" : escaped(names[i]) + " ")
              << outputs[i].dtype() << outputs[i].shape() << (is_bf16 ? ", saved as f32\n" : "\n");
  }
}

}  // namespace jit::cli
