// The stand-in NCCL. Its numbers are those of nccl.h, version 2.
//
// A collective reads its operand at once, after just what its stream makes it follow. Otherwise a
// rank that never waits would hold up the others. It writes its result only when something waits.
#include <algorithm>
#include <cmath>

#include "sim/driver/ordering.h"
#include "sim/nccl/mailbox.h"

namespace fusejit::sim::nccl {
namespace {

enum Result : int {
  kSuccess = 0,
  kCudaError = 1,
  kInvalidArgument = 4,
  kInvalidUsage = 5
};  // NOLINT
enum Operator : int { kSum = 0, kMax = 2, kMin = 3, kNone = -1 };  // NOLINT

struct Communicator {
  CUcontext context;
  std::shared_ptr<Mailbox> mailbox;
  int64_t calls = 1;
};

Registry<void*, Communicator>& communicators() {
  static auto* const live =
      new Registry<void*, Communicator>("communicator", CUDA_ERROR_INVALID_VALUE);
  return *live;
}

int nccl_call(Needs needs, const std::function<void()>& body,
              const char* name = __builtin_FUNCTION()) {
  switch (call(needs, body, name)) {
    case CUDA_SUCCESS: return kSuccess;
    case CUDA_ERROR_INVALID_VALUE: return kInvalidArgument;
    case CUDA_ERROR_INVALID_DEVICE: return kInvalidUsage;
    default: return kCudaError;
  }
}

template <class Visit>
auto with_type(int type, const Visit& visit) {
  switch (type) {
    case 1: return visit(uint8_t{});
    case 2: return visit(int32_t{});
    case 3: return visit(uint32_t{});
    case 4: return visit(int64_t{});
    case 5: return visit(uint64_t{});
    case 7: return visit(float{});
    case 8: return visit(double{});
    default: refuse(CUDA_ERROR_INVALID_VALUE, "NCCL's type {} is not simulated", type);
  }
}

template <class T>
void combine(std::string& total, std::string_view part, int op) {
  for (size_t at = 0; at < total.size(); at += sizeof(T)) {
    T a;
    T b;
    std::memcpy(&a, &total[at], sizeof a);
    std::memcpy(&b, &part[at], sizeof b);
    if (op != kSum && (std::isnan(a) || std::isnan(b)))
      report_fault("a NaN in ncclMax or ncclMin, whose result is unspecified");
    a = op == kMax ? std::max(a, b) : op == kMin ? std::min(a, b) : static_cast<T>(a + b);
    std::memcpy(&total[at], &a, sizeof a);
  }
}

struct Collective {
  std::string header() const {
    return fmt::format("{} of {} of type {}, operator {}, root {}\n", name, count, type, op, root);
  }
  size_t bytes() const {
    return count * with_type(type, [](auto element) { return sizeof element; });
  }

  std::string_view name;
  const void* from;
  void* to;
  size_t count;
  int type;
  int op;
  int root;  // -1 if there is none
};

const Allocation& memory_at(const void* pointer, size_t bytes, CUcontext context) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  const Allocation* memory = driver().memory.find(address, bytes);
  if (memory == nullptr)
    refuse(CUDA_ERROR_INVALID_VALUE, "{} bytes: {}", bytes, driver().memory.explain(address));
  require(memory->context == context, "a buffer must be on the communicator's device");
  return *memory;
}

std::string read_operand(const Collective& each, CUcontext context) {
  const auto address = reinterpret_cast<uint64_t>(each.from);
  const Allocation& memory = memory_at(each.from, each.bytes(), context);
  if (!memory.is_written(address, each.bytes()))
    report_fault(fmt::format("{} sends memory that was never written", each.name));
  return {reinterpret_cast<const char*>(memory.data_at(address)), each.bytes()};
}

void receive(const Collective& each, const Communicator& comm, int64_t number) {
  const std::string header = each.header();
  std::string total;
  for (int rank = 0; rank < comm.mailbox->ranks; ++rank) {
    const std::string message = comm.mailbox->receive(number, rank);
    if (!message.starts_with(header)) {
      refuse(CUDA_ERROR_LAUNCH_TIMEOUT, "{} meets rank {}'s {}", header, rank,
             message.substr(0, message.find('\n')));
    }
    const std::string_view part = std::string_view(message).substr(header.size());
    if (rank == comm.mailbox->rank && each.from != each.to &&
        part != read_operand(each, comm.context))
      report_fault(fmt::format("the operand of {} was written while it was under way", each.name));
    if (each.op == kNone ? rank == each.root : rank == 0) {
      total = part;
    } else if (each.op != kNone) {
      with_type(each.type, [&]<class T>(T) { combine<T>(total, part, each.op); });
    }
  }
  if (each.op != kNone && each.root >= 0 && each.root != comm.mailbox->rank) return;
  const auto address = reinterpret_cast<uint64_t>(each.to);
  const Allocation& memory = memory_at(each.to, total.size(), comm.context);
  std::memcpy(memory.data_at(address), total.data(), total.size());
  memory.mark_written(address, total.size());
}

void start(const Collective& each, void* handle, CUstream stream_handle) {
  Communicator& comm = communicators().at(handle);
  Stream& stream = find_current_stream(stream_handle);
  require(stream.context == comm.context, "the stream must be of the communicator's device");
  require(stream.capture == nullptr, "capturing NCCL is not simulated");
  require(each.root < comm.mailbox->ranks, "the root must be a rank");
  require(each.op == kNone || each.op == kSum || each.op == kMax || each.op == kMin,
          "only ncclSum, ncclMax and ncclMin are simulated");
  memory_at(each.from, each.bytes(), comm.context);
  memory_at(each.to, each.bytes(), comm.context);
  const auto [low, high] =
      std::minmax({reinterpret_cast<uint64_t>(each.from), reinterpret_cast<uint64_t>(each.to)});
  require(low == high || low + each.bytes() <= high, "the buffers must be the same or lie apart");

  const int64_t number = comm.calls++;
  wait_for({enqueue(stream, [=] {
    comm.mailbox->send(number, each.header() + read_operand(each, comm.context));
  })});
  enqueue(stream, [=] { receive(each, comm, number); });
}

}  // namespace

struct UniqueId {
  std::array<char, 128> bytes;
};

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int ncclGetVersion(int* version) {
  return nccl_call(Needs::kNothing, [&] { output(version) = 22700; });
}

const char* ncclGetErrorString(int result) {
  if (result == kInvalidUsage) return "invalid usage";
  return result == kInvalidArgument ? "invalid argument" : "unhandled cuda error";
}

int ncclGetUniqueId(UniqueId* id) {
  return nccl_call(Needs::kInit, [&] {
    const std::string folder = Mailbox::make_id();
    require(folder.size() < sizeof *id, "TMPDIR must be short");
    std::ranges::copy(folder, (output(id) = {}).bytes.begin());
  });
}

int ncclCommInitRank(void** handle, int ranks, UniqueId id, int rank) {
  return nccl_call(Needs::kHealth, [&] {
    require(rank >= 0 && rank < ranks, "the rank must be one of the communicator's");
    id.bytes.back() = '\0';
    const Communicator comm{current_context(),
                            std::make_shared<Mailbox>(id.bytes.data(), rank, ranks)};
    comm.mailbox->send(0, std::to_string(find_context(comm.context).device));
    std::set<std::string> devices;
    for (int other = 0; other < ranks; ++other) devices.insert(comm.mailbox->receive(0, other));
    if (std::ssize(devices) < ranks) {
      comm.mailbox->close();
      throw Error{CUDA_ERROR_INVALID_DEVICE};  // two ranks on one GPU
    }
    output(handle) = communicators().add(comm);
  });
}

int ncclCommAbort(void* handle) {
  return nccl_call(Needs::kCleanUp, [&] {
    wait_for_context(communicators().at(handle).context);
    communicators().at(handle).mailbox->close();
    communicators().remove(handle);
  });
}

int ncclAllReduce(const void* from, void* to, size_t count, int type, int op, void* comm,
                  CUstream stream) {
  return nccl_call(Needs::kHealth,
                   [&] { start({"ncclAllReduce", from, to, count, type, op, -1}, comm, stream); });
}

int ncclReduce(const void* from, void* to, size_t count, int type, int op, int root, void* comm,
               CUstream stream) {
  return nccl_call(Needs::kHealth,
                   [&] { start({"ncclReduce", from, to, count, type, op, root}, comm, stream); });
}

int ncclBroadcast(const void* from, void* to, size_t count, int type, int root, void* comm,
                  CUstream stream) {
  return nccl_call(Needs::kHealth, [&] {
    start({"ncclBroadcast", from, to, count, type, kNone, root}, comm, stream);
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace fusejit::sim::nccl
