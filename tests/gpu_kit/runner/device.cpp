// The device, and the probes of it.

#include <algorithm>

#include "gpu_kit/runner/parts.h"
#include "runtime/os/os.h"

namespace kit {
namespace {

constexpr const char* kProbe = "bin/kit_probe";
// A context takes about 500 MiB, and a test needs some room of its own.
constexpr int kMibPerJob = 1024;
constexpr int kMaxJobs = 32;

}  // namespace

Json describe_device(Session& session) {
  Json device = run({{kProbe, "--device"}}, session.deadline).json();
  const Finished doctor = run({{"bin/fusejit", "doctor"}}, session.deadline);
  device["doctor"] =
      doctor.problem.empty() ? success({{"lines", doctor.lines()}}) : doctor.failure();
  if (device["status"] != kOk) return device;

  session.simulated = device["simulated"];
  if (session.jobs == 0) {
    const int room = device["exclusive"] ? 1 : device["memory_mib"].get<int>() / kMibPerJob;
    session.jobs = std::clamp(std::min(jit::os::usable_cpus(), room), 1, kMaxJobs);
  }
  return device;
}

Json run_probes(Session& session) {
  Json listed = run({{kProbe, "--list"}}, session.halfway()).json();
  if (listed["status"] != kOk) return listed;
  Json probes;
  // One at a time, since some of them measure.
  for (const std::string name : listed["names"]) {
    probes[name] = run({{kProbe, name}}, session.halfway()).json();
  }
  return probes;
}

}  // namespace kit
