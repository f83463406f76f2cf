#include <algorithm>
#include <numeric>

#include "codegen/cpu/cpu_generator.h"
#include "codegen/cuda/cuda_generator.h"
#include "codegen/generator.h"
#include "runtime/os/threads.h"

namespace jit::codegen {
namespace {

// Compile time, in instructions: what a kernel costs by existing, and what repays one more unit.
constexpr std::size_t kKernelOverhead = 40;
constexpr std::size_t kSmallestUnit = 150;

std::size_t compile_cost(const NamedKernel& named) {
  return named.kernel.body.size() + kKernelOverhead;
}

std::size_t routine_cost(const Plan::Routine& routine) {
  using Kind = Plan::Routine::Kind;
  return routine.kind == Kind::copy || routine.kind == Kind::store ? 80 : 160;
}

}  // namespace

std::unique_ptr<Generator> generator_for(const Target& target) {
  if (target.is_cuda()) return cuda::make_generator({cuda_architecture(target)});
  return cpu::make_generator(target);
}

std::vector<std::unique_ptr<Unit>> emit_units(const Generator& generator,
                                              std::span<const NamedKernel> kernels, int threads,
                                              std::span<const Plan::Routine> routines) {
  // The kernels, then the routines.
  std::vector<std::size_t> costs(kernels.size() + routines.size());
  std::ranges::transform(routines, std::ranges::transform(kernels, costs.begin(), compile_cost).out,
                         routine_cost);
  const std::size_t total = std::reduce(costs.begin(), costs.end());
  const std::size_t count = std::clamp<std::size_t>(total / kSmallestUnit, 1, threads);

  std::vector<std::unique_ptr<Unit>> units;
  std::size_t done = 0;
  for (std::size_t taken = 0; taken < costs.size();) {
    std::size_t size = 0;
    // Each goes to the unit whose share its middle falls in.
    do {
      done += costs[taken + size++];
    } while (taken + size < costs.size() &&
             (done + costs[taken + size] / 2) * count < total * (units.size() + 1));
    const std::size_t kernel_count = std::min(size, kernels.size());
    units.push_back(
        generator.emit(kernels.first(kernel_count), routines.first(size - kernel_count)));
    kernels = kernels.subspan(kernel_count);
    routines = routines.subspan(size - kernel_count);
    taken += size;
  }
  return units;
}

void compile_units(std::span<const std::unique_ptr<Unit>> units, Plan& plan) {
  std::vector<Unit::Compiled> compiled(units.size());
  os::run_side_by_side(units.size(), [&](std::size_t i) { compiled[i] = units[i]->compile(); });
  plan.routines.clear();  // they come back with their addresses
  for (auto& [module, kernels, routines] : compiled) {
    for (Plan::Routine& routine : routines) {
      routine.module = static_cast<int>(plan.modules.size());
      plan.routines.push_back(routine);
    }
    for (Plan::Kernel& kernel : kernels) {
      kernel.module = static_cast<int>(plan.modules.size());
      plan.kernels.push_back(std::move(kernel));
    }
    plan.modules.push_back(std::move(module));
  }
}

}  // namespace jit::codegen
