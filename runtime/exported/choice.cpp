#include "runtime/exported/choice.h"

#include <fmt/format.h>

#include "runtime/cpu/processor.h"
#include "runtime/cuda/devices.h"
#include "runtime/settings.h"

namespace jit::runtime::exported {
namespace {

bool is_cuda(const Plan& plan) { return Target(plan.target).is_cuda(); }

std::string objection_to(const Plan& plan, Device device, int architecture) {
  if (is_cuda(plan) != device.is_cuda())
    return is_cuda(plan) ? "it is for a GPU" : "it is for a CPU";
  if (device.is_cpu()) return cpu::objection_to(plan.target);
  if (cuda_architecture(plan.target) <= architecture) return "";
  return fmt::format("the GPU is only sm_{}", architecture);
}

int architecture_of(Device device) {
  try {
    return device.is_cuda() ? cuda_architecture(backend_for(device)->target()) : 0;
  } catch (const Error& error) {
    throw UnsupportedMachine(error.what());
  }
}

const Plan& best_for(std::span<const Plan> plans, Device device) {
  const int architecture = architecture_of(device);
  const auto level = [](const Plan& plan) {
    return is_cuda(plan) ? cuda_architecture(plan.target) : x86_level(plan.target);
  };
  const Plan* best = nullptr;
  std::vector<std::string> objections;
  for (const Plan& plan : plans) {
    const std::string objection = objection_to(plan, device, architecture);
    if (objection.empty() && (best == nullptr || level(plan) > level(*best))) best = &plan;
    objections.push_back(fmt::format("{} ({})", plan.target, objection));
  }
  if (best != nullptr) return *best;
  throw UnsupportedMachine(fmt::format("the program has no code that runs on {}, only for {}",
                                       device, fmt::join(objections, "; ")));
}

void adapt_to_later_gpu(Plan& plan, int architecture) {
  for (Plan::Module& module : plan.modules) {
    if (cuda::runs_on(cuda_architecture(plan.target), module.is_ptx, architecture)) continue;
    module = {.code = std::move(module.ptx), .is_ptx = true};
  }
  // What cuBLASLt's ReLU makes of NaN is known only for the Plan's own architecture.
  for (Plan::Launch& launch : plan.launches) {
    if (launch.matmul && launch.matmul->simple_epilogue && launch.matmul->simple_epilogue->relu)
      launch.matmul->simple_epilogue.reset();
  }
  for (Plan& setup : plan.setup) adapt_to_later_gpu(setup, architecture);
}

}  // namespace

Plan choose_plan(std::span<const Plan> plans, Device device) {
  Plan plan = best_for(plans, device);
  if (device.is_cuda() && cuda_architecture(plan.target) < architecture_of(device))
    adapt_to_later_gpu(plan, architecture_of(device));
  return plan;
}

Device choose_device(std::span<const Plan> plans, std::span<const Device> gpus) {
  std::string problem;
  for (const Device gpu : gpus) {
    if (std::ranges::none_of(plans, is_cuda)) break;
    try {
      best_for(plans, gpu);
      return gpu;
    } catch (const UnsupportedMachine& refusal) {
      if (problem.empty()) problem = refusal.what();
    }
  }
  if (!problem.empty() && std::ranges::all_of(plans, is_cuda)) throw UnsupportedMachine(problem);
  best_for(plans, Device::cpu());
  if (!problem.empty() && cuda::survey().has_gpu) warn_once("running on the CPU: " + problem);
  return Device::cpu();
}

}  // namespace jit::runtime::exported
