#include "runtime/ranks/host_transfers.h"

#include <cstring>
#include <utility>

#include "base/float_mode.h"
#include "runtime/ranks/world.h"

namespace jit::runtime::ranks {
namespace {

// MPI counts in an int.
constexpr std::int64_t kMostElements = std::int64_t{1} << 27;

int start_piece(const Plan::Collective& collective, DType dtype, const void* from, void* to,
                int count, Handle* request) {
  const Mpi& api = mpi();
  const World& world = World::get();
  const int bytes = count * static_cast<int>(itemsize(dtype));
  const int root = collective.root;
  if (collective.kind == CollectiveKind::broadcast) {
    if (world.rank() == root) std::memcpy(to, from, bytes);
    return api.MPI_Ibcast(to, bytes, api.byte, root, world.channel(), request);
  }
  const Handle type = api.type_of(dtype);
  const Handle op = api.op_of(collective.kind);
  if (collective.kind != CollectiveKind::sum_to_root)
    return api.MPI_Iallreduce(from, to, count, type, op, world.channel(), request);
  if (world.rank() != root) std::memset(std::exchange(to, nullptr), 0, bytes);
  return api.MPI_Ireduce(from, to, count, type, op, root, world.channel(), request);
}

}  // namespace

void HostTransfers::start(const Binding::Launch& launch, Addresses buffers) {
  const DefaultFloatMode mode;
  const auto* from = reinterpret_cast<const std::byte*>(buffers[launch.plan->buffers[0]]);
  auto* to = reinterpret_cast<std::byte*>(buffers[launch.plan->buffers[1]]);
  for (std::int64_t done = 0; done < launch.elements; done += kMostElements) {
    const auto count = static_cast<int>(std::min(launch.elements - done, kMostElements));
    const std::size_t offset = done * itemsize(launch.dtype);
    if (launch.plan->collective->ranks == 1) {
      std::memcpy(to + offset, from + offset, count * itemsize(launch.dtype));
      continue;
    }
    open_.push_back({started_});
    check_mpi(start_piece(*launch.plan->collective, launch.dtype, from + offset, to + offset, count,
                          &open_.back().handle),
              "start a collective");
  }
  ++started_;
}

void HostTransfers::finish(std::size_t number) {
  const DefaultFloatMode mode;
  for (Request& request : open_) {
    if (request.number == number) World::get().wait(request.handle);
  }
  std::erase_if(open_, [&](const Request& request) { return request.number == number; });
}

void HostTransfers::advance() {
  const DefaultFloatMode mode;
  // Polling any moves them all.
  while (!open_.empty() && World::poll(open_.front().handle)) open_.erase(open_.begin());
}

}  // namespace jit::runtime::ranks
