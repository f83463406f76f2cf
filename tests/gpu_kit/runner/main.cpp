// Runs the parts of the kit in turn and writes one JSON file. run.sh starts it.

#include <getopt.h>

#include <cstdlib>
#include <fstream>
#include <iostream>

#include <fmt/format.h>

#include "gpu_kit/runner/parts.h"

namespace kit {
namespace {

namespace fs = std::filesystem;
using Seconds = std::chrono::duration<double>;

constexpr const char* kUsage = R"(usage: run.sh [OPTION...] [FILE]
Runs fusejit's tests, benchmarks and probes on the first GPU and writes FILE (gpu-kit.json).
  --quick        run only a sample of the tests
  --no-peers     leave out PyTorch and JAX
  --jobs N       test processes at a time (one a core)
  --seconds N    the time for everything (460)
)";

struct Part {
  const char* name;
  Json (*run)(Session&);
  /// The share of the whole time by which it must end, so it inherits what others leave.
  double ends_by;
};

// The probes come before the tests, since a short loan of a GPU has no other way to answer them.
constexpr Part kParts[] = {
    {"device", describe_device, 0.07},
    {"probes", run_probes, 0.22},
    {"tests", run_tests, 0.56},
    {"ranks", run_ranks, 0.62},
    {"benchmarks", run_benchmarks, 0.72},
    {"torch", run_torch_checks, 0.85},
    {"peers", run_peers, 1},
};

struct Request {
  Session session;
  Seconds budget{460};
  fs::path output;
};

int positive(const char* text) {
  char* end = nullptr;
  const long value = std::strtol(text, &end, 10);
  if (*end != '\0' || value < 1 || value > 1'000'000) throw std::invalid_argument(kUsage);
  return static_cast<int>(value);
}

Request parse(int argc, char** argv) {
  const option options[] = {{"quick", no_argument, nullptr, 'q'},
                            {"no-peers", no_argument, nullptr, 'n'},
                            {"jobs", required_argument, nullptr, 'j'},
                            {"seconds", required_argument, nullptr, 's'},
                            {"from", required_argument, nullptr, 'f'},
                            {"help", no_argument, nullptr, 'h'},
                            {}};
  Request request;
  for (int found = 0; (found = getopt_long(argc, argv, "", options, nullptr)) != -1;) {
    switch (found) {
      case 'q': request.session.quick = true; break;
      case 'n': request.session.with_peers = false; break;
      case 'j': request.session.jobs = positive(optarg); break;
      case 's': request.budget = Seconds(positive(optarg)); break;
      case 'f': request.output = optarg; break;  // where run.sh was started
      case 'h': std::cout << kUsage; std::exit(0);
      default: throw std::invalid_argument(kUsage);
    }
  }
  if (argc - optind > 1) throw std::invalid_argument(kUsage);
  request.output /= optind < argc ? argv[optind] : "gpu-kit.json";
  return request;
}

/// Adds a line for each innermost failure.
void list_failures(const Json& json, const std::string& path, Json& failures) {
  if (!json.is_object()) return;
  const std::size_t before = failures.size();
  for (const auto& [key, value] : json.items()) {
    list_failures(value, fmt::format("{}/{}", path, key), failures);
  }
  if (failures.size() > before || json.value("status", "") != kFailed) return;
  const std::string reason = json.value("reason", "");
  failures.push_back(fmt::format("{}: {}", path, reason.substr(0, reason.find('\n'))));
}

void write(const fs::path& path, const Json& report) {
  if (!(std::ofstream(path) << to_text(report, 2) << '\n' << std::flush)) {
    throw std::runtime_error("cannot write " + path.string());
  }
}

Json run_part(const Part& part, Session& session) {
  try {
    return part.run(session);
  } catch (const std::exception& error) {
    return outcome(kFailed, error.what());
  }
}

/// The file is written after each part, so a run that is cut short leaves what it has found.
bool run_kit(Request& request) {
  Session& session = request.session;
  std::string commit;
  std::getline(std::ifstream("COMMIT"), commit);
  Json report{{"status", "unfinished"},
              {"notice", nullptr},
              {"commit", commit},
              {"quick", session.quick},
              {"failures", Json::array()}};
  write(request.output, report);

  const Clock::time_point start = Clock::now();
  for (const Part& part : kParts) {
    std::cerr << "== " << part.name << '\n';
    const Clock::time_point part_start = Clock::now();
    session.deadline = start + duration_cast<Clock::duration>(part.ends_by * request.budget);
    report[part.name] = run_part(part, session);
    list_failures(report[part.name], part.name, report["failures"]);
    if (report["device"]["status"] != kOk) {
      report["notice"] = "There is no usable GPU, so nothing has run.";
      std::cerr << to_text(report["device"], 2) << '\n';
      break;
    }
    report["notice"] = session.simulated ? "The device is SIMULATED. Nothing here is a result of "
                                           "hardware, and there are no speeds."
                                         : "Measured on real hardware.";
    if (!session.simulated)
      report["seconds"][part.name] = Seconds(Clock::now() - part_start).count();
    write(request.output, report);
  }
  if (report.contains("peers") && !session.simulated) {
    report["speed_over_fastest_peer"] = compare(report["benchmarks"], report["peers"]);
  }

  const bool passed = report["failures"].empty();
  report["status"] = passed ? kOk : kFailed;
  write(request.output, report);
  for (const std::string failure : report["failures"]) std::cout << "FAILED " << failure << '\n';
  std::cout << fmt::format("{}\n{}: {}\n", report.value("notice", ""), report.value("status", ""),
                           request.output.string());
  return passed;
}

}  // namespace
}  // namespace kit

int main(int argc, char** argv) {
  try {
    kit::Request request = kit::parse(argc, argv);
    request.session.scratch = std::filesystem::temp_directory_path();  // run.sh makes a new one
    return kit::run_kit(request) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
