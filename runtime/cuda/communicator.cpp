#include "runtime/cuda/communicator.h"

#include "runtime/ranks/world.h"

namespace jit::runtime::cuda {
namespace {

NcclType type_of(DType dtype) {
  const bool is_wide = itemsize(dtype) == 8;
  if (is_float(dtype)) return is_wide ? kNcclFloat64 : kNcclFloat32;
  if (is_signed_integer(dtype)) return is_wide ? kNcclInt64 : kNcclInt32;
  return is_wide ? kNcclUint64 : kNcclUint32;
}

NcclOp op_of(CollectiveKind kind) {
  if (kind == CollectiveKind::maximum) return kNcclMax;
  return kind == CollectiveKind::minimum ? kNcclMin : kNcclSum;
}

}  // namespace

Communicator::~Communicator() {
  if (own_ == nullptr) return;
  const Activation active(context_);
  if (comm_ != nullptr) nccl().ncclCommAbort(comm_);  // destroying it would wait for the others
  for (CUevent event : spare_) driver().cuEventDestroy(event);
  driver().cuStreamDestroy(own_);
}

void Communicator::connect() {
  if (own_ != nullptr) return;
  const Activation active(context_);
  ranks::World& world = ranks::World::get();
  check(driver().cuStreamCreate(&own_, CU_STREAM_NON_BLOCKING), "create a stream");
  NcclId id{};
  if (world.rank() == 0) check_nccl(nccl().ncclGetUniqueId(&id), "connect the GPUs");
  world.share(&id, sizeof id);
  check_nccl(nccl().ncclCommInitRank(&comm_, world.size(), id, world.rank()), "connect the GPUs");
}

CUevent Communicator::spare_event() {
  CUevent event = nullptr;
  if (spare_.empty()) {
    check(driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
  } else {
    event = spare_.back();
    spare_.pop_back();
  }
  return event;
}

void Communicator::enqueue(const Binding::Launch& launch, Addresses buffers) {
  const auto& [kind, root, ranks, parts, until, purpose] = *launch.plan->collective;
  const CUdeviceptr result = buffers[launch.plan->buffers[1]];
  const auto* from = reinterpret_cast<const void*>(buffers[launch.plan->buffers[0]]);
  auto* to = reinterpret_cast<void*>(result);
  const std::size_t count = launch.elements;
  const std::size_t bytes = count * itemsize(launch.dtype);
  const auto started = [](int answer) { check_nccl(answer, "start a collective"); };
  if (kind == CollectiveKind::broadcast)
    return started(nccl().ncclBroadcast(from, to, bytes, kNcclUint8, root, comm_, own_));
  const NcclType type = type_of(launch.dtype);
  if (kind != CollectiveKind::sum_to_root)
    return started(nccl().ncclAllReduce(from, to, count, type, op_of(kind), comm_, own_));
  if (ranks::World::get().rank() != root)
    check(driver().cuMemsetD8Async(result, 0, bytes, own_), "clear a collective's result");
  started(nccl().ncclReduce(from, to, count, type, kNcclSum, root, comm_, own_));
}

void Communicator::start(const Binding::Launch& launch, Addresses buffers) {
  // A wait is for the event's latest record at that time, so one event serves both ends.
  CUevent event = spare_event();
  open_.emplace_back(started_++, event);
  check(driver().cuEventRecord(event, kernels_), "order two streams");
  check(driver().cuStreamWaitEvent(own_, event, 0), "order two streams");
  if (launch.elements > 0) enqueue(launch, buffers);
  check(driver().cuEventRecord(event, own_), "order two streams");
}

void Communicator::finish(std::size_t number) {
  const auto found = std::ranges::find(open_, number, &decltype(open_)::value_type::first);
  check(driver().cuStreamWaitEvent(kernels_, found->second, 0), "order two streams");
  spare_.push_back(found->second);
  open_.erase(found);
}

}  // namespace jit::runtime::cuda
