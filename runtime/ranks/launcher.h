#pragma once

// What the launcher of a job has put in the environment. None of it loads MPI.

namespace jit::runtime::ranks {

/// Whether this process is a rank of an Open MPI job. Fails if it is one of another MPI's.
bool was_launched();

/// Among the ranks on this machine: 0 of 1 without a launcher.
int local_rank();
int local_count();

}  // namespace jit::runtime::ranks
