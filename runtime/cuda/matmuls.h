#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/binding.h"
#include "runtime/cuda/context.h"
#include "runtime/cuda/gemm.h"
#include "runtime/os/mutex.h"

struct cublasLtContext;

namespace jit::runtime::cuda {

class Algorithm;

/// Runs a Plan's matmuls on one GPU through cuBLASLt, and remembers the algorithms lately used.
class Matmuls {
 public:
  /// One matmul at its addresses, ready to launch.
  struct Prepared {
    struct Call {
      std::shared_ptr<Algorithm> algorithm;
      Gemm::Addresses addresses;
    };

    std::size_t workspace_bytes() const;

    /// One, unless the batch is long. None if there is nothing to sum.
    std::vector<Call> calls{};
    /// The launch's kernel has nothing left to do.
    bool absorbs_epilogue = false;
  };

  Matmuls(const Context& context, int architecture);

  /// Loads and starts the library, once. It must come before the rest.
  void start();

  /// `buffers` are the step's.
  Prepared prepare(const Binding::Launch& launch, std::span<const std::uint64_t> buffers,
                   bool tf32);
  /// The context must be active.
  void launch(const Prepared& prepared, void* workspace, CUstream stream);

 private:
  struct Entry {
    std::shared_ptr<Algorithm> algorithm;  // null if the library has none
    std::uint64_t last_use;
  };

  /// Empty if the library has no algorithm.
  std::vector<Prepared::Call> split(Gemm gemm, Gemm::Addresses addresses, std::int64_t batch);
  std::shared_ptr<Algorithm> find(const Gemm& gemm, const Gemm::Addresses& addresses);

  const Context& context_;
  const std::uint64_t max_workspace_bytes_;
  os::Mutex mutex_;
  /// Never destroyed: this object lasts until exit, when the library may have shut down already.
  cublasLtContext* handle_ = nullptr;
  std::map<Gemm, Entry> algorithms_;
  std::uint64_t clock_ = 0;
};

}  // namespace jit::runtime::cuda
