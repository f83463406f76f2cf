// `fusejit run`: a saved graph on .npy files.

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iostream>
#include <map>

#include <fmt/format.h>

#include "commands.h"
#include "frontends/cpp/tools.h"
#include "subject.h"

namespace jit::cli {
namespace {

template <class T>
std::optional<Tensor> parse_number(const std::string& text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return stop == end && error == std::errc() ? std::optional<Tensor>(value) : std::nullopt;
}

Tensor read_input(const tools::ProgramInput& input, const std::string& text) {
  if (input.shape.empty()) {
    if (text == "true" || text == "false") return text == "true";
    if (auto number = parse_number<std::int64_t>(text)) return *number;
    if (auto number = parse_number<std::uint64_t>(text)) return *number;
    if (auto number = parse_number<double>(text)) return *number;
  }
  const Tensor tensor = load_npy(text, {}, SourceLine(nullptr));
  // NumPy has no bf16, so it travels as f32.
  return input.dtype == bfloat16 && tensor.dtype() == float32 ? tensor.astype(bfloat16) : tensor;
}

std::vector<Tensor> read_inputs(const RunOptions& options) {
  const std::vector<tools::ProgramInput> wanted = tools::inputs_of_mlir(options.file, 1);
  std::vector<std::string> names;
  names.reserve(wanted.size());
  for (const tools::ProgramInput& input : wanted) names.push_back(input.name);
  const std::string hint =
      fmt::format("the inputs of {} are: {}", options.file, fmt::join(names, ", "));

  std::map<std::string, std::string> given;
  for (const std::string& text : options.inputs) {
    const auto name = std::ranges::find_if(
        names, [&](const std::string& each) { return text.starts_with(each + "="); });
    if (name == names.end())
      throw Error(fmt::format("--input {} is not NAME=FILE for any input; {}", text, hint));
    if (!given.emplace(*name, text.substr(name->size() + 1)).second)
      throw Error(fmt::format("--input {} is given twice", *name));
  }
  std::vector<Tensor> inputs;
  for (const tools::ProgramInput& input : wanted) {
    if (!given.contains(input.name))
      throw Error(fmt::format("--input {}=FILE is missing; {}", input.name, hint));
    inputs.push_back(read_input(input, given[input.name]));
  }
  return inputs;
}

}  // namespace

void run(const RunOptions& options) {
  if (!is_mlir_file(options.file))
    throw Error(fmt::format("'{}' is not a .mlir file", options.file));
  const std::vector<Tensor> inputs = read_inputs(options);
  const Program program =
      tools::compile_mlir(options.file, Target(default_device()), {.name = label_of(options.file)});
  const std::vector<Tensor> outputs = program.call(inputs, SourceLine(nullptr));

  std::error_code error;
  std::filesystem::create_directories(options.output_dir, error);
  if (error) throw Error(fmt::format("cannot create {}: {}", options.output_dir, error.message()));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string path =
        std::filesystem::path(options.output_dir) / fmt::format("output{}.npy", i);
    const bool is_bf16 = outputs[i].dtype() == bfloat16;
    save_npy(path, is_bf16 ? outputs[i].astype(float32) : outputs[i], SourceLine(nullptr));
    std::cout << path << ": " << outputs[i].dtype() << outputs[i].shape()
              << (is_bf16 ? ", saved as f32\n" : "\n");
  }
}

}  // namespace jit::cli
