#pragma once

#include "runtime/backend.h"
#include "runtime/cuda/devices.h"
#include "runtime/cuda/matmuls.h"
#include "runtime/cuda/step_timer.h"
#include "runtime/cuda/timeline.h"
#include "runtime/cuda/verdicts.h"

namespace jit::runtime::cuda {

/// One GPU. Storage and code share its ownership, so it outlives them even at exit.
class CudaBackend final : public Backend,
                          public std::enable_shared_from_this<CudaBackend>,
                          Pool::Source {
 public:
  CudaBackend(int index, Gpu gpu);

  std::string name() const override { return gpu_.name; }
  Target target() const override { return Target::cuda(gpu_.architecture); }

  Pool& pool() override { return pool_; }
  void check_borrowed(const void* address, DType dtype) override;
  void upload(void* to, const void* from, std::size_t bytes) override;
  void download(void* to, const void* from, std::size_t bytes) override;

  std::shared_ptr<const Code> load(const Plan& plan, std::span<const Array> constants) override;
  bool is_synchronous() const override { return false; }
  void run(const Step& step) override;
  std::shared_ptr<IndexReport[]> index_reports(std::size_t count) override {
    return verdicts_.take_reports(count);
  }
  void check_indices(const Array& array) override;
  void wait() override;
  void drain() noexcept override { timeline_.finish(); }

  const Context& context() const { return context_; }
  Timeline& timeline() { return timeline_; }

 private:
  struct LibraryWork {
    std::vector<Matmuls::Prepared> matmuls;
    /// The step's own, since a captured step runs outside the timeline.
    std::shared_ptr<Storage> workspace;
  };

  std::string memory_advice() override;
  void* obtain(std::size_t bytes) override;
  void give_back(void* block, std::size_t bytes) override;
  std::size_t default_limit() override { return gpu_.memory / 2; }

  /// Enqueues `work` and waits for it.
  void complete(std::string_view action, const std::function<CUresult(CUstream)>& work);
  /// Takes the times and the index errors of the steps that have finished, as those up to `number`
  /// are known to have.
  void collect(std::int64_t number);
  /// Chooses algorithms and allocates, which may wait for the device.
  LibraryWork prepare_matmuls(const Step& step);
  void launch_all(const Step& step, const LibraryWork& work, CUstream stream);

  const Gpu gpu_;
  const Context context_;
  const std::int64_t max_blocks_;
  Matmuls matmuls_{context_, gpu_.architecture};
  Verdicts verdicts_{device().index()};
  Timeline timeline_{context_};
  StepTimer timer_{context_};  // used only inside timeline_.enqueue
  Pool pool_{*this};
};

}  // namespace jit::runtime::cuda
