// Copies and fills. Each is as late, and waits as little, as CUDA's contract allows.
#include <algorithm>

#include "sim/driver/ordering.h"
#include "sim/memory/address_space.h"

namespace fusejit::sim {
namespace {

const Allocation& find_range(uint64_t address, size_t bytes,
                             CUresult code = CUDA_ERROR_INVALID_VALUE) {
  const Allocation* allocation = driver().memory.find(address, bytes);
  if (allocation == nullptr) {
    refuse(code, "copy or fill of {} bytes at {:#x}: {}", bytes, address,
           driver().memory.explain(address));
  }
  return *allocation;
}

// Looks again when the work runs, since a graph can outlive the memory.
const Allocation& find_range_again(uint64_t address, size_t bytes) {
  return find_range(address, bytes, CUDA_ERROR_ILLEGAL_ADDRESS);
}

// Checks the host's side of a copy.
bool is_pinned(const void* host, size_t bytes) {
  const auto address = reinterpret_cast<uint64_t>(host);
  require(host != nullptr && !is_device_address(address),
          "the host pointer must point to host memory");
  if (driver().memory.find(address) == nullptr) return false;
  find_range(address, bytes);
  return true;
}

void upload(CUdeviceptr to, const void* from, size_t bytes, Stream& stream) {
  if (bytes == 0) return;
  find_range(to, bytes);
  const bool pinned = is_pinned(from, bytes);
  // Pageable memory is staged before the call returns. A graph keeps only its address.
  const auto* source = static_cast<const std::byte*>(from);
  std::vector<std::byte> staged;
  if (!pinned && stream.capture == nullptr) staged.assign(source, source + bytes);
  enqueue(stream, [=, staged = std::move(staged)] {
    if (pinned) find_range_again(reinterpret_cast<uint64_t>(source), bytes);
    const Allocation& destination = find_range_again(to, bytes);
    std::memcpy(destination.data_at(to), staged.empty() ? source : staged.data(), bytes);
    destination.mark_written(to, bytes);
  });
  ++driver().counters.copies_to_device;
}

void download(void* to, CUdeviceptr from, size_t bytes, Stream& stream) {
  if (bytes == 0) return;
  find_range(from, bytes);
  const bool pinned = is_pinned(to, bytes);
  enqueue(stream, [=] {
    if (pinned) find_range_again(reinterpret_cast<uint64_t>(to), bytes);
    const Allocation& source = find_range_again(from, bytes);
    if (!source.is_written(from, bytes)) {
      const std::byte* flags = source.written_at(from);
      report_fault(fmt::format("copy of {} bytes at {:#x} to the host: byte {} was never written",
                               bytes, from, std::find(flags, flags + bytes, std::byte{0}) - flags));
    }
    std::memcpy(to, source.data_at(from), bytes);
  });
  ++driver().counters.copies_to_host;
}

// Bytes that were never written may be copied, and stay so.
void copy_on_device(CUdeviceptr to, CUdeviceptr from, size_t bytes, Stream& stream) {
  if (bytes == 0) return;
  find_range(to, bytes);
  find_range(from, bytes);
  require(to + bytes <= from || from + bytes <= to, "the ranges must not overlap");
  enqueue(stream, [=] {
    const Allocation& destination = find_range_again(to, bytes);
    const Allocation& source = find_range_again(from, bytes);
    std::memcpy(destination.data_at(to), source.data_at(from), bytes);
    if (destination.kind == Allocation::Kind::kDevice) {
      std::memcpy(destination.written_at(to), source.written_at(from), bytes);
    }
  });
  ++driver().counters.copies_on_device;
}

void fill(CUdeviceptr to, unsigned char value, size_t bytes, Stream& stream) {
  if (bytes == 0) return;
  find_range(to, bytes);
  enqueue(stream, [=] {
    const Allocation& destination = find_range_again(to, bytes);
    std::memset(destination.data_at(to), value, bytes);
    destination.mark_written(to, bytes);
  });
}

Stream& stream_for_synchronous_call() {
  Stream& stream = find_stream(CU_STREAM_LEGACY);
  check_not_capturing(stream);
  check_safe_during_capture();
  return stream;
}

}  // namespace

extern "C" {

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return call(Needs::kHealth, [&] { upload(to, from, bytes, find_current_stream(stream)); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call(Needs::kHealth, [&] { download(to, from, bytes, find_current_stream(stream)); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call(Needs::kHealth,
              [&] { copy_on_device(to, from, bytes, find_current_stream(stream)); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return call(Needs::kHealth, [&] { fill(to, value, bytes, find_current_stream(stream)); });
}

// From pageable memory it waits for earlier work, but returns before its own data lands.
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return call(Needs::kHealth, [&] {
    Stream& stream = stream_for_synchronous_call();
    if (bytes == 0) return;
    const bool pinned = is_pinned(from, bytes);
    if (!pinned) wait_for(dependencies(stream));
    upload(to, from, bytes, stream);
    if (pinned) wait_for({stream.last});
  });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return call(Needs::kHealth, [&] {
    Stream& stream = stream_for_synchronous_call();
    download(to, from, bytes, stream);
    wait_for({stream.last});
  });
}

// These two never wait, despite their names.
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return call(Needs::kHealth,
              [&] { copy_on_device(to, from, bytes, stream_for_synchronous_call()); });
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t bytes) {
  return call(Needs::kHealth, [&] { fill(to, value, bytes, stream_for_synchronous_call()); });
}

}  // extern "C"

}  // namespace fusejit::sim
