#include "runtime/ranks/joint_step.h"

#include "base/errors.h"
#include "runtime/ranks/world.h"

namespace jit::runtime::ranks {

void run_jointly(const Binding& binding, Device device, const std::function<void()>& step) {
  World& world = World::get();
  for (const Binding::Launch& launch : binding.launches) {
    const std::optional<Plan::Collective>& collective = launch.plan->collective;
    if (collective && collective->ranks != world.size()) {
      fail("it was traced for {} ranks, and this job has {}; start it with `mpirun -n {}`",
           collective->ranks, world.size(), collective->ranks);
    }
  }
  const std::lock_guard lock(world.turn);
  world.agree(binding.collectives + (device.is_cpu() ? "them on the CPU" : "them on a GPU"));
  try {
    step();
  } catch (const std::exception& error) {
    if (world.size() == 1) throw;
    world.end_job(error.what());
  }
}

}  // namespace jit::runtime::ranks
