// Times PyTorch and JAX through peers/measure.py, and sets fusejit beside the fastest. Also runs
// the checks of fusejit as PyTorch's back end.

#include <array>
#include <optional>

#include <fmt/format.h>

#include "gpu_kit/runner/parts.h"

namespace kit {
namespace {

// The slowest to compile comes last, when it can have all the time that is left.
constexpr std::array kPeers{"torch_eager", "jax", "torch_compile"};
constexpr const char* kScript = "peers/measure.py";

Json check_formulas(const Session& session) {
  const Finished listed = run({{"python3", "-B", kScript, "--list"}}, session.halfway());
  if (!listed.problem.empty()) return listed.failure();
  std::vector<std::string> missing = session.workloads;
  for (const std::string& known : listed.lines()) std::erase(missing, known);
  if (missing.empty()) return success(Json::object());
  return outcome(kFailed, fmt::format("peers/formulas.py lacks {}", fmt::join(missing, ", ")));
}

/// The scripts print an update a line, so what they have found survives a timeout.
Json merge_updates(const Finished& process) {
  Json result = outcome(kFailed, "reported nothing");
  for (const std::string& line : process.lines()) {
    const Json update = Json::parse(line, nullptr, false);
    if (update.is_object()) result.merge_patch(update);
  }
  if (!process.problem.empty()) result.update(process.failure());
  return result;
}

Json measure(const Session& session, const char* peer) {
  // With empty caches, so that a first call compiles.
  const std::string cache = session.scratch / peer;
  const Command command{{"python3", "-B", kScript, peer, session.scratch / "workloads"},
                        {"TORCHINDUCTOR_CACHE_DIR=" + cache, "TRITON_CACHE_DIR=" + cache,
                         "JAX_ENABLE_COMPILATION_CACHE=false"}};
  const bool is_last = std::string_view(peer) == kPeers.back();
  return merge_updates(run(command, is_last ? session.deadline : session.halfway()));
}

/// The outcome of a part that cannot run Python.
std::optional<Json> without_python(const Session& session) {
  if (!session.with_peers) return outcome(kAbsent, "--no-peers was given");
  const Command version{{"python3", "-c", "import sys; sys.exit(sys.version_info < (3, 10))"}};
  const Finished python = run(version, session.halfway());
  if (python.problem.starts_with("exited")) {
    return outcome(kAbsent, "there is no python3 of version 3.10 or later on the PATH");
  }
  if (!python.problem.empty()) return python.failure();
  return std::nullopt;
}

}  // namespace

Json run_torch_checks(Session& session) {
  if (const std::optional<Json> lack = without_python(session)) return *lack;
  if (session.simulated) return outcome(kNeedsHardware, "PyTorch cannot use the simulated GPU");
  return merge_updates(run({{"python3", "-B", "torch_checks.py"}}, session.deadline));
}

Json run_peers(Session& session) {
  if (const std::optional<Json> lack = without_python(session)) return *lack;
  Json peers{{"formulas", check_formulas(session)}};
  for (const char* peer : kPeers) {
    peers[peer] = session.simulated
                      ? outcome(kNeedsHardware, "it does not start on the simulated GPU")
                      : measure(session, peer);
  }
  return peers;
}

Json compare(const Json& benchmarks, const Json& peers) {
  Json ratios = Json::object();
  for (const auto& [name, results] : benchmarks.items()) {
    for (const char* measure : {"waited_ms", "queued_ms"}) {
      const auto ours = Json::json_pointer("/calls") / measure / "median";
      const auto theirs = Json::json_pointer("/workloads") / name / measure / "median";
      Json closest;
      for (const auto& [peer, measured] : peers.items()) {
        if (!results.contains(ours) || !measured.contains(theirs)) continue;
        const double ratio = measured[theirs].get<double>() / results[ours].get<double>();
        if (closest.is_null() || ratio < closest["ratio"])
          closest = {{"peer", peer}, {"ratio", ratio}};
      }
      if (!closest.is_null()) ratios[name][measure] = closest;
    }
  }
  return ratios;
}

}  // namespace kit
