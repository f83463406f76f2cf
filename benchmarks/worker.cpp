// The C++ side of the comparison in compare/, whose worker.py says what is asked and answered.
//
//   bench_worker save NAME FOLDER    writes the inputs of one of the command line's workloads
//   bench_worker serve NAME FOLDER   runs it on those inputs
//   bench_worker floor FLOPS BYTES   its step is the least time that this work can take

#include <filesystem>
#include <functional>
#include <iostream>

#include <fmt/format.h>

#include "floor.h"
#include "frontends/cli/subject.h"
#include "frontends/cpp/tools.h"
#include "measure.h"

namespace {

namespace fs = std::filesystem;
using jit::Tensor;
using jit::cli::finish;

fs::path input_file(const fs::path& folder, std::size_t index) {
  return folder / fmt::format("input{:03}.npy", index);
}

void answer(const std::string& json) { std::cout << json << '\n' << std::flush; }

/// Reads the rest of a `time` request.
void answer_times(const std::function<double(int batch)>& step_ms) {
  std::size_t count = 0;
  int batch = 0;
  std::cin >> count >> batch;
  std::vector<double> samples(count);
  std::ranges::generate(samples, [&] { return step_ms(batch); });
  answer(fmt::format("[{}]", fmt::join(samples, ", ")));
}

void save(const jit::cli::Subject& subject, const fs::path& folder) {
  for (std::size_t index = 0; const Tensor& input : subject.make_inputs())
    jit::save_npy(input_file(folder, index++), input);
}

void serve(const jit::cli::Subject& subject, const fs::path& folder) {
  std::vector<Tensor> inputs;
  while (fs::exists(input_file(folder, inputs.size())))
    inputs.push_back(jit::load_npy(input_file(folder, inputs.size())));
  finish(inputs);
  jit::tools::load_compiler(jit::default_device());
  const jit::cli::Runner runner = subject.prepare(std::exchange(inputs, {}), {});
  answer(fmt::format(R"({{"version": "{}"}})", FUSEJIT_VERSION));

  for (std::string request; std::cin >> request;) {
    if (request == "time") {
      answer_times([&](int batch) {
        const auto steps = [&] {
          for (int step = 1; step < batch; ++step) runner.step();
          finish(runner.step());
        };
        return bench::time_ms(steps) / batch;
      });
    } else if (request == "step") {
      std::string file;
      std::cin >> file;
      std::vector<Tensor> results;
      const double ms = bench::time_ms([&] { finish(results = runner.step()); });
      if (file != "-") jit::save_npy(folder / file, results.front());
      answer(fmt::format("{}", ms));
    } else if (request == "report") {
      std::string json = runner.report().to_json();
      std::erase(json, '\n');
      answer(json);
    } else {
      throw jit::Error("unknown request: " + request);
    }
  }
}

void serve_floor(double flops, std::size_t bytes) {
  const bench::Floor floor(flops, bytes);
  answer("{}");
  for (std::string request; std::cin >> request;) {
    if (request != "time") throw jit::Error("unknown request: " + request);
    answer_times([&](int /*batch*/) { return floor.measure_ms(); });
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string mode = argc == 4 ? argv[1] : "";
    if (mode == "save") {
      save(jit::cli::find_subject(argv[2]), argv[3]);
    } else if (mode == "serve") {
      serve(jit::cli::find_subject(argv[2]), argv[3]);
    } else if (mode == "floor") {
      serve_floor(std::stod(argv[2]), std::stoull(argv[3]));
    } else {
      throw jit::Error("usage: bench_worker save|serve NAME FOLDER, or floor FLOPS BYTES");
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
