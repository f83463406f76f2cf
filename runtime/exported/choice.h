#pragma once

#include "base/device.h"
#include "base/errors.h"
#include "runtime/plan/plan.h"

// Which of an exported program's Plans to run, and where.

namespace jit::runtime::exported {

class UnsupportedMachine : public Failure {
 public:
  using Failure::Failure;
};

/// The best that runs on the device. Fails with why each of them does not.
Plan choose_plan(std::span<const Plan> plans, Device device);

/// The first of the `gpus` that some Plan runs on, else the CPU, with a warning if the file has
/// code for a GPU and this machine has one. Fails with why none will do.
Device choose_device(std::span<const Plan> plans, std::span<const Device> gpus);

}  // namespace jit::runtime::exported
