#pragma once

#include <vector>

#include "runtime/ranks/overlap.h"

namespace jit::runtime::ranks {

/// By MPI's nonblocking collectives, which the calling thread moves on between launches.
class HostTransfers final : public Transfers {
 public:
  void start(const Binding::Launch& launch, Addresses buffers) override;
  void finish(std::size_t number) override;
  void advance() override;

 private:
  struct Request {
    std::size_t number;
    void* handle = nullptr;
  };

  std::vector<Request> open_;
  std::size_t started_ = 0;
};

}  // namespace jit::runtime::ranks
