#pragma once

#include "support/support.h"

// These tests hold for a job of any size. Every rank runs them all, in the same order.

namespace jit::test {

class Job : public testing::Test {
 protected:
  Job() { distributed::init(); }

  /// What `f` gives for each rank.
  template <class F>
  Tensor stacked(const F& f) const {
    std::vector<Tensor> parts(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) parts[rank] = f(rank);
    return stack(parts);
  }

  const int rank_ = distributed::rank();
  const int ranks_ = distributed::size();
};

}  // namespace jit::test
