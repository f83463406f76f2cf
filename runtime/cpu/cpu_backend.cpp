#include "runtime/cpu/cpu_backend.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <new>

#include "base/errors.h"
#include "base/float_mode.h"
#include "runtime/cpu/image.h"
#include "runtime/cpu/matmul/bands.h"
#include "runtime/cpu/matmul/matmul.h"
#include "runtime/cpu/parts.h"
#include "runtime/cpu/processor.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/os/os.h"
#include "runtime/ranks/host_transfers.h"
#include "runtime/ranks/joint_step.h"
#include "runtime/ranks/overlap.h"
#include "runtime/settings.h"

namespace jit::runtime::cpu {
namespace {

// Smaller blocks come from the C++ heap, since a mapping costs system calls.
constexpr std::size_t kMapFrom = std::size_t{256} << 10;

struct CpuCode final : Code {
  std::deque<Image> images;
  std::vector<LoadedKernel> kernels;
  std::optional<Matmuls> matmuls;
  std::optional<Bands> bands;
};

/// Streaming stores pay when the outputs would not stay in cache, and are not being read anyway.
bool should_stream(const Binding::Launch& launch, const std::uint64_t* arguments) {
  if (launch.bytes_written < kStreamingBytes) return false;
  const std::span buffers(arguments, launch.plan->buffers.size());
  return std::ranges::all_of(buffers.last(launch.plan->store_count), [&](std::uint64_t address) {
    return address % kBufferAlignment == 0 && std::ranges::count(buffers, address) == 1;
  });
}

void run_launch(const LoadedKernel& kernel, const Binding::Launch& launch,
                const std::uint64_t* arguments) {
  const bool streaming = should_stream(launch, arguments);
  const auto run_range = [&](std::int64_t begin, std::int64_t end) {
    const DefaultFloatMode mode;
    kernel.function(arguments, begin, end, streaming ? 1 : 0);
    if (streaming) finish_streaming_stores();
  };

  const std::int64_t shares = shares_of(launch.bytes, launch.flops);
  if (shares < 2) return run_range(0, launch.elements);

  // A few long rows may be all that there is to share out, so the chunks differ by one at most.
  const std::int64_t granules = divide_up(launch.elements, kernel.granule);
  const int threads = threads_for(std::min(shares, granules));
  if (threads == 1) return run_range(0, launch.elements);
  const std::int64_t chunks =
      std::min(granules, threads * std::min(shares / threads, kMaxChunksPerThread));
  parallel_for(threads, chunks, [&](std::int64_t chunk) {
    const Span part = part_of(launch.elements, kernel.granule, chunk, chunks);
    run_range(part.begin, part.end);
  });
}

class CpuBackend final : public Backend, Pool::Source {
 public:
  CpuBackend() : Backend(Device::cpu()) {}

  std::string name() const override { return processor_name(); }

  Target target() const override {
    const std::optional<std::string> chosen = os::environment("FUSEJIT_CPU");
    if (chosen && x86_level(*chosen) == 0) {
      fail("FUSEJIT_CPU must be x86-64, or x86-64-v2 to x86-64-v4, got '{}'", *chosen);
    }
    return chosen ? Target(*chosen) : Target::cpu();
  }

  Pool& pool() override { return pool_; }
  void check_borrowed(const void* /*address*/, DType /*dtype*/) override {}

  void upload(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void download(void* to, const void* from, std::size_t bytes) override { upload(to, from, bytes); }

  std::shared_ptr<const Code> load(const Plan& plan, std::span<const Array> constants) override {
    if (Target(plan.target).is_cuda())
      fail("code compiled for {} cannot run on this processor, {}", plan.target, name());
    if (const std::string objection = objection_to(plan.target); !objection.empty())
      fail("code compiled for {} cannot run here: {}", plan.target, objection);
    auto code = std::make_shared<CpuCode>();
    for (const Plan::Module& module : plan.modules) code->images.emplace_back(module);
    for (const Plan::Kernel& kernel : plan.kernels) {
      code->kernels.push_back(
          {code->images[kernel.module].function_at<CpuKernel>(kernel.entry), kernel.granule});
    }
    code->matmuls.emplace(plan, code->images, constants);
    code->bands.emplace(plan, code->images);
    return code;
  }

  bool is_synchronous() const override { return true; }

  void run(const Step& step) override {
    const auto& code = static_cast<const CpuCode&>(*step.code);
    std::array<std::uint64_t, kMaxKernelArguments> arguments;
    std::optional<ranks::HostTransfers> transfers;
    const auto launch_one = [&](const Binding::Launch& launch, Addresses buffers) {
      if (step.watcher != nullptr) step.watcher->begin(launch);
      const int kernel = launch.plan->kernel;
      if (launch.plan->collective) {
        transfers->start(launch, buffers);
      } else if (launch.matmul) {
        pack_arguments(launch, buffers, arguments.data());
        const LoadedKernel epilogue = kernel < 0 ? LoadedKernel() : code.kernels[kernel];
        code.matmuls->run(launch, buffers, epilogue, arguments.data());
      } else if (kernel >= 0) {
        pack_arguments(launch, buffers, arguments.data());
        run_launch(code.kernels[kernel], launch, arguments.data());
      } else {
        code.bands->run(launch, buffers, code.kernels);
      }
      if (step.watcher != nullptr) step.watcher->end();
      if (step.checks != nullptr) step.checks->throw_if_failed(*launch.plan, buffers);
    };
    const auto copy = [](std::uint64_t to, std::uint64_t from, std::size_t bytes) {
      std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), bytes);
    };
    if (step.binding.collectives.empty())
      return run_sequence(step.binding, step.buffers, launch_one, copy);
    ranks::run_jointly(step.binding, device(), [&] {
      ranks::run_overlapped(step.binding, step.buffers, transfers.emplace(), launch_one, copy);
    });
  }

  void wait() override {}
  void drain() noexcept override {}

 private:
  std::string memory_advice() override {
    return fmt::format("this process may use {} MiB in all", os::usable_memory() >> 20);
  }

  void* obtain(std::size_t bytes) override {
    if (bytes < kMapFrom)
      return operator new(bytes, std::align_val_t{kBufferAlignment}, std::nothrow);
    // The system might promise more than it has, and kill the process when it is touched.
    return bytes <= memory_ ? os::map_memory(bytes) : nullptr;
  }

  void give_back(void* block, std::size_t bytes) override {
    if (bytes >= kMapFrom) return os::unmap_memory(block, bytes);
    operator delete(block, std::align_val_t{kBufferAlignment});
  }

  std::size_t default_limit() override { return memory_ / 4; }

  const std::size_t memory_ = os::usable_memory();
  Pool pool_{*this};
};

}  // namespace

Backend& backend() {
  static auto* const instance =
      new CpuBackend;  // tensors in static variables may outlive any other
  return *instance;
}

}  // namespace jit::runtime::cpu
