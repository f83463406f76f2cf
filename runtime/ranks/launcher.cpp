#include "runtime/ranks/launcher.h"

#include <algorithm>
#include <charconv>

#include "base/errors.h"
#include "runtime/os/os.h"

namespace jit::runtime::ranks {
namespace {

int number_in(const char* variable) {
  const std::string text = os::environment(variable).value_or("");
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::max(number, 0);
}

}  // namespace

bool was_launched() {
  if (os::environment("OMPI_COMM_WORLD_SIZE") || os::environment("PMIX_RANK")) return true;
  // Each of its ranks would otherwise train alone, and say nothing.
  if (number_in("PMI_SIZE") > 1)
    fail("this job was not started by Open MPI's mpirun, and fusejit works with no other MPI");
  return false;
}

int local_rank() {
  const char* own = "OMPI_COMM_WORLD_LOCAL_RANK";
  return number_in(os::environment(own) ? own : "SLURM_LOCALID");
}

int local_count() { return std::max(number_in("OMPI_COMM_WORLD_LOCAL_SIZE"), 1); }

}  // namespace jit::runtime::ranks
