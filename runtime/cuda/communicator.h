#pragma once

#include <vector>

#include "runtime/cuda/context.h"
#include "runtime/cuda/nccl.h"
#include "runtime/ranks/overlap.h"

namespace jit::runtime::cuda {

/// One GPU's link to those of the other ranks. Collectives have a stream of their own, so that
/// kernels run beside them. It is used only within a joint step, and with the context active.
class Communicator final : public ranks::Transfers {
 public:
  explicit Communicator(const Context& context) : context_(context) {}
  ~Communicator() override;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  /// The first time, it waits for the other ranks.
  void connect();
  /// The step's kernels go to this stream.
  void begin_step(CUstream kernels) { kernels_ = kernels, started_ = 0; }

  void start(const Binding::Launch& launch, Addresses buffers) override;
  void finish(std::size_t number) override;

 private:
  CUevent spare_event();
  void enqueue(const Binding::Launch& launch, Addresses buffers);

  const Context& context_;
  NcclComm comm_ = nullptr;
  CUstream own_ = nullptr;
  CUstream kernels_ = nullptr;
  std::size_t started_ = 0;
  /// The end of each collective that no kernel waits for yet.
  std::vector<std::pair<std::size_t, CUevent>> open_;
  std::vector<CUevent> spare_;
};

}  // namespace jit::runtime::cuda
