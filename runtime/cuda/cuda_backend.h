#pragma once

#include "runtime/backend.h"
#include "runtime/cuda/communicator.h"
#include "runtime/cuda/devices.h"
#include "runtime/cuda/graph_cache.h"
#include "runtime/cuda/launch_timer.h"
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
  void copy(void* to, const void* from, std::size_t bytes) override;
  std::unique_ptr<Staging> staging(std::size_t bytes) override;

  std::shared_ptr<const Code> load(const Plan& plan, std::span<const Array> constants) override;
  bool is_synchronous() const override { return false; }
  void run(const Step& step) override;
  void run_once(const Step& step) override;
  std::shared_ptr<IndexReport[]> index_reports(std::size_t count) override {
    return verdicts_.take_reports(count);
  }
  void check_indices(const Array& array) override;
  void wait() override;
  void drain() noexcept override { timeline_.finish(); }

  const Context& context() const { return context_; }
  std::int64_t max_blocks() const { return max_blocks_; }
  Timeline& timeline() { return timeline_; }
  GraphCache& graphs() { return graphs_; }

 private:
  std::string memory_advice() override;
  void* obtain(std::size_t bytes) override;
  void give_back(void* block, std::size_t bytes) override;
  std::size_t default_limit() override { return gpu_.memory / 2; }

  /// Enqueues `work` and waits for it.
  void complete(std::string_view action, const std::function<CUresult(CUstream)>& work);
  /// Takes the times and the index errors of the steps that have finished, as those up to `number`
  /// are known to have.
  void collect(std::int64_t number);
  /// Enqueues `work`, which runs the step, with its timing and its verdict.
  void submit(const Step& step, const std::function<void(CUstream)>& work);
  void launch_plainly(const Step& step);
  void launch_jointly(const Step& step);
  /// Into the graph that the caller is capturing.
  void record(const Step& step);

  const Gpu gpu_;
  const Context context_;
  const std::int64_t max_blocks_;
  Matmuls matmuls_{context_, gpu_.architecture};
  Verdicts verdicts_{device().index()};
  Timeline timeline_{context_};
  StepTimer timer_{context_};  // these two are used only inside timeline_.enqueue
  LaunchTimer launch_timer_{context_};
  Communicator communicator_{context_};
  Pool pool_{*this};
  GraphCache graphs_{context_, matmuls_, pool_, gpu_.memory / 16};
};

}  // namespace jit::runtime::cuda
