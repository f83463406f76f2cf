// Finds leaks when a context ends, and fails the process at exit if a leak or a fault remains.
#include "sim/driver/leaks.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "sim/cublaslt/library.h"
#include "sim/driver/driver.h"

namespace fusejit::sim {
namespace {

void report_leak(std::string_view when, std::string_view what, size_t count) {
  if (count != 0) report_fault(fmt::format("leak {}: {} {}", when, count, what));
}

// Of one context, or of all if it is null.
void reclaim_memory(std::string_view when, CUcontext context) {
  std::vector<uint64_t> bases;
  size_t count = 0;
  size_t bytes = 0;
  for (const auto& [base, allocation] : driver().memory.allocations()) {
    if (context != nullptr && allocation.context != context) continue;
    bases.push_back(base);
    if (allocation.kind == Allocation::Kind::kModuleVariable) continue;
    if (allocation.kind == Allocation::Kind::kDevice)
      device_of(allocation.context).used_bytes -= allocation.size;
    ++count;
    bytes += allocation.size;
  }
  for (const uint64_t base : bases) driver().memory.free(base);
  report_leak(when, fmt::format("allocation(s) of {} bytes in all", bytes), count);
}

void check_at_exit(int status, void*) {
  constexpr std::string_view when = "at exit";
  Driver& state = driver();
  const std::lock_guard lock(state.mutex);
  if (state.forked) return;
  reclaim_memory(when, nullptr);
  report_leak(when, "module(s)", state.modules.size());
  report_leak(when, "stream(s)", state.streams.size());
  report_leak(when, "event(s)", state.events.size());
  report_leak(when, "graph(s)", state.graphs.size() + state.executables.size());
  report_leak(when, "user object(s)", state.user_objects.size());
  report_leak(when, "cuBLASLt descriptor(s)", lt::library().live_descriptors());
  report_leak(when, "context(s)", state.contexts.size() - state.devices.size());

  const std::vector<std::string> faults = take_faults();
  if (faults.empty()) return;
  fmt::print(stderr, "simulated GPU: failing the process for {} fault(s), the first being: {}\n",
             faults.size(), faults[0]);
  std::fflush(nullptr);
  _exit(status != 0 ? status : EXIT_FAILURE);
}

// Other libraries may be finalised after this one, and free things then. A handler that is
// registered while the process exits runs when all of them are done.
[[gnu::destructor]] void on_unload() { on_exit(check_at_exit, nullptr); }

}  // namespace

void reclaim(CUcontext context) {
  constexpr std::string_view when = "in a context that ends";
  reclaim_memory(when, context);
  driver().functions.remove_all_of(context);
  report_leak(when, "module(s)", driver().modules.remove_all_of(context));
  report_leak(when, "stream(s)", driver().streams.remove_all_of(context));
  report_leak(when, "event(s)", driver().events.remove_all_of(context));
}

}  // namespace fusejit::sim
