#pragma once

#include <string>
#include <string_view>

#include "runtime/os/mutex.h"
#include "runtime/ranks/mpi.h"

namespace jit::runtime::ranks {

/// The processes of a job. Without a launcher there is one, and MPI is never loaded.
class World {
 public:
  /// Joins the job on first use. Fails with what is missing.
  static World& get();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// To be held around all that follows.
  os::Turn turn;

  /// Meets the other ranks, and fails on each unless all have come with the same lines of text.
  void agree(std::string_view intent);
  /// Gives every rank the bytes of the first.
  void share(void* data, int bytes);

  /// For the tensors, which must not get among the messages of the calls above.
  Handle channel() const { return channel_; }
  /// Moves the request on, and says whether it has ended.
  static bool poll(Handle& request);
  /// Ends the job if it takes longer than FUSEJIT_RANK_TIMEOUT.
  void wait(Handle& request, bool is_patient = false) const;

  /// For when the other ranks are left waiting for something that cannot come.
  [[noreturn]] void end_job(std::string_view cause) const;

 private:
  World();

  /// Empty if the ranks agree.
  std::string meet(std::string_view intent);
  std::string text_of(int rank, std::string_view own, std::int64_t length);
  /// A rank that has ended still answers, so that none waits for it in vain.
  void leave();

  int rank_ = 0;
  int size_ = 1;
  Handle control_ = nullptr;
  Handle channel_ = nullptr;
  double timeout_seconds_ = 0;
  const int generation_ = os::fork_generation();
};

}  // namespace jit::runtime::ranks
