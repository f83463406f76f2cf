#include <future>

#include "codegen/cpu/cpu_generator.h"
#include "codegen/cuda/cuda_generator.h"
#include "codegen/generator.h"

namespace jit::codegen {
namespace {

// Compile time, in instructions: what a kernel costs by existing, and what repays one more unit.
constexpr std::size_t kKernelOverhead = 40;
constexpr std::size_t kSmallestUnit = 150;

std::size_t compile_cost(const NamedKernel& named) {
  return named.kernel.body.size() + kKernelOverhead;
}

}  // namespace

std::unique_ptr<Generator> generator_for(const Target& target) {
  if (target.is_cuda()) return cuda::make_generator({cuda_architecture(target)});
  return cpu::make_generator(target);
}

std::vector<std::unique_ptr<Unit>> emit_units(const Generator& generator,
                                              std::span<const NamedKernel> kernels, int threads) {
  std::size_t total = 0;
  for (const NamedKernel& kernel : kernels) total += compile_cost(kernel);
  const std::size_t count = std::clamp<std::size_t>(total / kSmallestUnit, 1, threads);

  std::vector<std::unique_ptr<Unit>> units;
  std::size_t done = 0;
  for (std::size_t first = 0, next = 0; next < kernels.size();) {
    done += compile_cost(kernels[next++]);
    if (done * count < total * (units.size() + 1) && next < kernels.size()) continue;
    units.push_back(generator.emit(kernels.subspan(first, next - first)));
    first = next;
  }
  return units;
}

void compile_units(std::span<const std::unique_ptr<Unit>> units, Plan& plan) {
  // The first runs on this thread, as do the others if no thread can be started.
  std::vector<std::future<Unit::Compiled>> jobs;
  for (const std::unique_ptr<Unit>& unit : units) {
    const auto policy =
        jobs.empty() ? std::launch::deferred : std::launch::async | std::launch::deferred;
    jobs.push_back(std::async(policy, &Unit::compile, unit.get()));
  }
  for (std::future<Unit::Compiled>& job : jobs) {
    auto [module, kernels] = job.get();
    for (Plan::Kernel& kernel : kernels) {
      kernel.module = static_cast<int>(plan.modules.size());
      plan.kernels.push_back(std::move(kernel));
    }
    plan.modules.push_back(std::move(module));
  }
}

}  // namespace jit::codegen
