// The parts of a run. Paths are relative to the kit's folder, which is the working directory.
#pragma once

#include <filesystem>

#include "gpu_kit/runner/process.h"

namespace kit {

inline constexpr const char* kWithoutGraphs = "FUSEJIT_CUDA_GRAPHS=0";

struct Session {
  /// Whether to run only a sample of the tests.
  bool quick = false;
  /// Whether to use PyTorch and JAX.
  bool with_peers = true;
  bool simulated = false;
  /// How many test processes may share the GPU.
  int jobs = 0;
  std::filesystem::path scratch;
  /// When the current part has to end.
  Clock::time_point deadline;
  std::vector<std::string> workloads;

  /// So that one program which hangs leaves time for the rest of its part.
  Clock::time_point halfway() const { return Clock::now() + (deadline - Clock::now()) / 2; }
};

/// Fills in `simulated` and `jobs`.
Json describe_device(Session& session);
Json run_probes(Session& session);
Json run_tests(Session& session);
Json run_ranks(Session& session);
/// Fills in `workloads`, and leaves each one's inputs and outputs under `scratch` for the peers.
Json run_benchmarks(Session& session);
Json run_torch_checks(Session& session);
Json run_peers(Session& session);

/// For each workload, the fastest peer and how much faster than it fusejit is.
Json compare(const Json& benchmarks, const Json& peers);

}  // namespace kit
