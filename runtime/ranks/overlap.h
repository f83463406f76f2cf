#pragma once

#include "runtime/sequence.h"

namespace jit::runtime::ranks {

/// How a device carries the collectives of one step, which it numbers from 0 as they start.
class Transfers {
 public:
  virtual ~Transfers() = default;

  /// After the launches so far, and beside those that follow.
  virtual void start(const Binding::Launch& launch, Addresses buffers) = 0;
  /// Has the launches that follow wait for that one.
  virtual void finish(std::size_t number) = 0;
  /// Between launches, for those that move only when they are asked to.
  virtual void advance() {}
};

/// Like `run_sequence`, and finishes each collective as late as it can. `launch` must start them.
void run_overlapped(const Binding& binding, Addresses buffers, Transfers& transfers,
                    const LaunchAction& launch, const CopyAction& copy);

}  // namespace jit::runtime::ranks
