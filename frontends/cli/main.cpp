#include <iostream>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "commands.h"
#include "frontends/cpp/tools.h"
#include "subject.h"

namespace jit::cli {
namespace {

constexpr const char* kSubjectHelp =
    "A workload (see `bench --list`), a .onnx file, or a .mlir file from a traced dump";

void add_device_option(CLI::App& command) {
  command.add_option_function<std::string>(
      "--device",
      [](const std::string& name) {
        configure({.device = Device::parse(name)}, SourceLine(nullptr));
      },
      "cpu, cuda or cuda:N");
}

void add_onnx_options(CLI::App& command, FileData& data) {
  command.add_option("--axis", data.axes, "NAME=SIZE for a named axis of a .onnx file")
      ->allow_extra_args(false);
  command.add_option("--input", data.inputs, "NAME=FILE.npy for an input of a .onnx file")
      ->allow_extra_args(false);
}

void add_data_options(CLI::App& command, FileData& data) {
  command.add_option("--size", data.size, "The size of each symbolic axis: 1024, or 8 for ONNX")
      ->check(CLI::NonNegativeNumber);
  add_onnx_options(command, data);
}

void add_bench(CLI::App& app) {
  static BenchOptions options;
  CLI::App& command =
      *app.add_subcommand("bench", "Compile against run: cold, warm, steady, unfused, break-even");
  command.add_option("SUBJECT", options.subject, kSubjectHelp)->required();
  command.add_flag_callback(
      "--list",
      [] {
        for (const Workload& workload : workloads()) std::cout << workload.name << '\n';
        throw CLI::Success();
      },
      "Print the workloads' names");
  command.add_flag("--json", options.json, "Print JSON");
  add_data_options(command, options.data);
  command.add_option("--first-result", options.first_result_file)->group("");
  add_device_option(command);
  command.callback([] { bench(options); });
}

void add_profile(CLI::App& app) {
  static ProfileOptions options;
  CLI::App& command =
      *app.add_subcommand("profile", "Each kernel's time against the device's measured roofline");
  command.add_option("SUBJECT", options.subject, kSubjectHelp)->required();
  command.add_flag("--json", options.json, "Print JSON");
  command.add_option("--trace", options.trace_file, "Save a timeline for Perfetto in this file");
  command
      .add_option("--steps", options.steps, "How many to run; half a second's worth if left out")
      ->check(CLI::PositiveNumber);
  command.add_flag("--unfused", options.unfused, "With one kernel an op");
  add_data_options(command, options.data);
  add_device_option(command);
  command.callback([] { profile(options); });
}

using Names = std::vector<std::string>;

/// Adds SUBJECT and --target to a command that compiles and runs nothing. With `targets`, it takes
/// several, and compiles for the first.
std::function<Program()> add_compile_options(CLI::App& command,
                                             std::shared_ptr<Names> targets = nullptr) {
  const auto subject = std::make_shared<std::string>();
  const bool takes_several = targets != nullptr;
  if (!takes_several) targets = std::make_shared<Names>();
  command.add_option("SUBJECT", *subject, kSubjectHelp)->required();
  CLI::Option* target = command.add_option(
      "--target", *targets,
      "cpu, x86-64-v3, windows-x86-64-v3, aarch64, sm_90, ...; the default device's if left out");
  takes_several ? target->allow_extra_args(false)->delimiter(',')
                : target->expected(1)->allow_extra_args(false);
  const auto data = std::make_shared<FileData>();
  command.add_option("--size", data->size, "The size of each other open axis of a .onnx file")
      ->check(CLI::NonNegativeNumber);
  add_onnx_options(command, *data);
  return [=] {
    const Target chosen = targets->empty() ? Target(default_device()) : Target(targets->front());
    return find_subject(*subject, *data).compile(chosen, {.name = label_of(*subject)});
  };
}

void add_dump(CLI::App& app) {
  static const std::map<std::string, Stage> stages{
      {"traced", Stage::traced}, {"optimized", Stage::optimized}, {"fused", Stage::fused},
      {"plan", Stage::plan},     {"source", Stage::source},       {"assembly", Stage::assembly},
  };
  static std::string stage = "fused";
  static std::string format = "text";
  CLI::App& command = *app.add_subcommand("dump", "Print a stage of compiling; it needs no GPU");
  const auto compile = add_compile_options(command);
  command.add_option("--stage", stage)->capture_default_str()->check(CLI::IsMember(stages));
  command.add_option("--format", format, "dot draws the graph, for Graphviz")
      ->capture_default_str()
      ->check(CLI::IsMember({"text", "dot"}));
  command.callback([=] {
    const Program program = compile();
    std::cout << (format == "dot" ? tools::draw(program, stages.at(stage))
                                  : program.dump(stages.at(stage)));
  });
}

void add_explain(CLI::App& app) {
  CLI::App& command = *app.add_subcommand(
      "explain", "List each kernel, and why its neighbours were not fused into it");
  command.callback([compile = add_compile_options(command)] { std::cout << compile().explain(); });
}

void add_export(CLI::App& app) {
  static std::string output;
  CLI::App& command = *app.add_subcommand(
      "export", "Write one file with the weights, and code for each --target; it needs no GPU");
  const auto targets = std::make_shared<Names>();
  const auto compile = add_compile_options(command, targets);
  command.add_option("-o,--output", output, "The file to write")->required();
  command.callback([=] {
    const std::vector<Target> chosen(targets->begin(), targets->end());
    const Program program = compile();
    program.save(output, chosen, SourceLine(nullptr));
    std::cout << describe_ports(program);
  });
}

void add_run(CLI::App& app) {
  static RunOptions options;
  CLI::App& command = *app.add_subcommand("run", "Run a saved graph on .npy files");
  command
      .add_option("FILE", options.file,
                  "An exported program, a .onnx file, or a .mlir file from a traced dump")
      ->required();
  command
      .add_option("--input", options.inputs, "NAME=FILE.npy or NAME=NUMBER, once for each input")
      ->allow_extra_args(false);
  command
      .add_option("--output", options.output_dir, "The folder for output0.npy, output1.npy, ...")
      ->required();
  add_device_option(command);
  command.callback([] { run(options); });
}

void add_cache(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("cache", "The disk cache of compiled code")->require_subcommand(1);
  command.add_subcommand("info", "Say where it is and what it holds")->callback([] {
    const auto [folder, entries, bytes, limit] = tools::cache_state();
    std::cout << fmt::format("folder   {}\nentries  {}\nbytes    {}\nlimit    {}\n",
                             folder.empty() ? "none: the cache is off" : folder, entries, bytes,
                             limit);
  });
  command.add_subcommand("clear", "Remove all that it holds")->callback([] {
    const auto [folder, entries, bytes, limit] = tools::clear_cache();
    std::cout << fmt::format("removed {} entries, {} bytes, from {}\n", entries, bytes,
                             folder.empty() ? "no cache" : folder);
  });
}

void add_doctor(CLI::App& app) {
  app.add_subcommand("doctor",
                     "List the devices and libraries found, and how to get the missing ones")
      ->callback([] {
        for (const auto& [subject, is_usable, text] : tools::diagnose()) {
          std::cout << fmt::format("{:<4}{:<10}{}\n", is_usable ? "ok" : "no", subject, text);
        }
      });
}

}  // namespace
}  // namespace jit::cli

int main(int argc, char** argv) {
  using namespace jit::cli;
  CLI::App app("A tracing graph compiler and fusion JIT", "fusejit");
  app.set_version_flag("--version", FUSEJIT_VERSION);
  for (const auto add :
       {add_bench, add_profile, add_dump, add_explain, add_export, add_run, add_cache, add_doctor})
    add(app);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) std::cout << app.help();
    if (!std::cout.flush()) throw jit::Error("cannot write to the standard output");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::cerr << "fusejit: " << error.what() << '\n';
    return 1;
  }
}
