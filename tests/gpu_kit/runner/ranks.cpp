// The collectives on two GPUs. Among the other tests they have run as a job of one rank.

#include "gpu_kit/runner/parts.h"

namespace kit {

Json run_ranks(Session& session) {
  const Finished doctor = run({{"bin/fusejit", "doctor"}}, session.halfway());
  if (doctor.out.find("ok  cuda:1") == std::string::npos)
    return outcome(kNeedsHardware, "NCCL between ranks needs two GPUs");
  if (!run({{"mpirun", "--version"}}, session.halfway()).problem.empty())
    return outcome(kAbsent, "there is no mpirun on PATH");
  const char* sample = session.quick ? "--gtest_filter=*TheEngine*" : "--gtest_filter=*";
  const Finished job = run({{"./mpirun.sh", "2", "tests/ranks_test", sample}}, session.deadline);
  return job.problem.empty() ? success({{"ranks", 2}}) : job.failure();
}

}  // namespace kit
