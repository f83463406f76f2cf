#include "sim/interpreter/launch_memory.h"

#include "sim/fault.h"

namespace fusejit::sim {
namespace {

std::string describe(const Request& request, std::string_view cause) {
  constexpr std::string_view accesses[] = {"read", "write", "atomic update"};
  constexpr std::string_view spaces[] = {"generic", "global",    "constant", "shared",
                                         "local",   "parameter", "parameter"};
  return fmt::format("{} of {} bytes at {} address {:#x}: {}",
                     accesses[static_cast<int>(request.access)], request.bytes,
                     spaces[static_cast<int>(request.space)], request.address, cause);
}

[[noreturn]] void illegal(const Request& request, std::string_view cause) {
  throw Error{CUDA_ERROR_ILLEGAL_ADDRESS, describe(request, cause)};
}

std::byte* within(std::byte* data, size_t size, const Request& request) {
  if (request.address >= size || request.bytes > size - request.address) {
    illegal(request, fmt::format("out of bounds of {} bytes", size));
  }
  return data + request.address;
}

void resolve_generic(Request& request) {
  request.space = Space::kGlobal;
  for (const Space space : {Space::kShared, Space::kLocal, Space::kParam}) {
    if (request.address >> kWindowShift != static_cast<uint64_t>(space)) continue;
    request.space = space;
    request.address -= generic_window(space);
  }
}

size_t shared_size(const Launch& launch) {
  if (launch.dynamic_shared_bytes == 0) return launch.kernel->shared_bytes;
  return launch.kernel->registers[kDynamicSharedSlot] + launch.dynamic_shared_bytes;
}

}  // namespace

LaunchMemory::LaunchMemory(const Launch& launch, const GlobalMemory& global, Counters& counters)
    : launch_(launch),
      global_(global),
      counters_(counters),
      parameters_(launch.parameters),
      last_allocations_(launch.kernel->sites),
      shared_(shared_size(launch), volume(launch.block)),
      traffic_(launch.kernel->sites, counters),
      hazards_(launch) {}

std::byte* LaunchMemory::locate(const Thread& thread, Request request) {
  if (request.space == Space::kGeneric) resolve_generic(request);
  if ((request.address & (request.bytes - 1)) != 0) {
    throw Error{CUDA_ERROR_MISALIGNED_ADDRESS, describe(request, "misaligned")};
  }
  const bool read_only = request.space == Space::kParam || request.space == Space::kConst;
  if (read_only && request.access != Access::kRead) illegal(request, "read-only");
  switch (request.space) {
    case Space::kParam: return within(parameters_.data(), parameters_.size(), request);
    case Space::kLocal: ++counters_.local_accesses; [[fallthrough]];
    case Space::kCallParam: return within(thread.frame, launch_.kernel->frame_bytes, request);
    case Space::kShared:
      request.address = static_cast<uint32_t>(request.address);  // its register may have 32 bits
      return locate_shared(thread, request);
    default: return locate_global(thread, request);
  }
}

std::byte* LaunchMemory::locate_global(const Thread& thread, const Request& request) {
  const auto& [space, address, bytes, access] = request;
  const uint32_t site = thread.current().site;
  const Allocation*& allocation = last_allocations_[site];
  if (allocation == nullptr || !allocation->holds(address, bytes)) {
    allocation = global_.find(address, bytes);
    if (allocation == nullptr) illegal(request, global_.explain(address));
    if (allocation->context != launch_.context &&
        allocation->kind != Allocation::Kind::kPinnedHost) {
      illegal(request, "memory of another device or context");
    }
  }
  if (access != Access::kWrite && !allocation->is_written(address, bytes)) {
    hazards_.report(Hazard::kNeverWritten, thread, describe(request, "never written"));
  }
  if (access != Access::kRead) allocation->mark_written(address, bytes);
  if (allocation->kind != Allocation::Kind::kModuleVariable) {
    traffic_.record(site, thread.lane(), address, bytes, access);
  }
  return allocation->data_at(address);
}

std::byte* LaunchMemory::locate_shared(const Thread& thread, const Request& request) {
  std::byte* place = within(shared_.data(), shared_.size(), request);
  const auto [never_written, rival] =
      shared_.record(thread.index, request.address, request.bytes, request.access);
  if (never_written)
    hazards_.report(Hazard::kNeverWritten, thread, describe(request, "never written"));
  if (rival) {
    hazards_.report(Hazard::kRace, thread,
                    describe(request, fmt::format("races with thread {}", *rival)));
  }
  return place;
}

}  // namespace fusejit::sim
