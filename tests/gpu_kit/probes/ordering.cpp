// What one block or stream sees of another's writes. A count of 0 promises nothing: it says only
// that this device did not show the reordering today.

#include <fmt/format.h>

#include "gpu_kit/probes/probes.h"

namespace kit {
namespace {

// Blocks work in pairs. The reader first caches the old message, so that a stale one can show.
// Waiting is bounded, since nothing promises that both blocks run at once.
constexpr const char* kMessagePassing = R"(
  __device__ u32 load_cached(const u32* at) {
    u32 value;
    asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
    return value;
  }
  __device__ void signal(u32* flag, u32 value) {
    asm volatile("st." STORE ".gpu.global.u32 [%0], %1;" : : "l"(flag), "r"(value) : "memory");
  }
  __device__ bool await(const u32* flag, u64 patience) {
    u32 value = 0;
    for (; value == 0 && patience > 0; --patience)
      asm volatile("ld." LOAD ".gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
    return value != 0;
  }
  KERNEL(u32* cells, u32* counts, u64 patience) {
    const u32 pairs = gridDim.x / 2 * blockDim.x;
    u32* const ready = cells + blockIdx.x / 2 * blockDim.x + threadIdx.x;
    u32* const message = ready + pairs;
    u32* const sent = message + pairs;
    if (blockIdx.x % 2 == 0) {
      await(ready, patience);
      *message = 1;
      FENCE;
      signal(sent, 1);
    } else {
      signal(ready, 1 + load_cached(message));
      if (!await(sent, patience)) return;
      FENCE;
      const u32 received = load_cached(message);
      atomicAdd(counts, 1);
      if (received == 0) atomicAdd(counts + 1, 1);
    }
  })";

struct Protocol {
  const char* name;
  const char* store;
  const char* load;
  const char* fence;
  bool is_promised;
};

constexpr Protocol kProtocols[] = {
    {"no_fence", "relaxed", "relaxed", "", false},
    {"threadfence", "relaxed", "relaxed", "__threadfence()", true},
    {"release_acquire", "release", "acquire", "", true},
};

Json tally(const char* name, unsigned trials, unsigned stale, bool is_promised) {
  if (is_promised && stale > 0) {
    throw std::runtime_error(fmt::format("{}: {} of {} reads are stale", name, stale, trials));
  }
  return {{"trials", trials}, {"stale", stale}, {"order_is_promised", is_promised}};
}

}  // namespace

Json message_passing(Gpu& gpu) {
  const Launch shape{.blocks = 2U * gpu.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                     .threads = 64};
  const std::size_t bytes = 3 * sizeof(unsigned) * shape.blocks / 2 * shape.threads;
  const CUdeviceptr cells = gpu.zeros(bytes);
  Json findings;
  for (const auto& [name, store, load, fence, is_promised] : kProtocols) {
    const CUfunction kernel =
        gpu.kernel(fmt::format("#define STORE \"{}\"\n#define LOAD \"{}\"\n#define FENCE {}\n{}",
                               store, load, fence, kMessagePassing));
    const CUdeviceptr counts = gpu.zeros(2 * sizeof(unsigned));
    for (int round = 0; round < (gpu.simulated ? 2 : 200); ++round) {
      gpu.clear(cells, bytes);
      gpu.launch(kernel, shape, {cells, counts, gpu.simulated ? 2U : 2000U});
    }
    const auto counted = gpu.download<unsigned>(counts, 2);
    if (counted[0] == 0) throw std::runtime_error(fmt::format("{}: no message arrives", name));
    findings[name] = tally(name, counted[0], counted[1], is_promised);
  }
  return findings;
}

Json pageable_upload(Gpu& gpu) {
  const CUfunction copy = gpu.kernel("KERNEL(u32* to, const u32* from) { *to = *from; }");
  const CUstream stream = gpu.stream(CU_STREAM_NON_BLOCKING);
  const CUdeviceptr seen = gpu.zeros(sizeof(unsigned));
  const unsigned trials = gpu.simulated ? 2 : 100;
  Json findings;
  // The driver stages small and large uploads differently.
  for (const std::size_t bytes : {4 << 10, 64 << 10, 1 << 20, 16 << 20}) {
    const std::vector<unsigned> ones(bytes / sizeof(unsigned), 1);
    const CUdeviceptr data = gpu.zeros(bytes);
    for (const bool same_stream : {false, true}) {
      unsigned stale = 0;
      for (unsigned trial = 0; trial < trials; ++trial) {
        gpu.clear(data, bytes);
        gpu.check(same_stream ? gpu.cuMemcpyHtoDAsync(data, ones.data(), bytes, stream)
                              : gpu.cuMemcpyHtoD(data, ones.data(), bytes));
        gpu.launch(copy, {stream}, {seen, data + bytes - sizeof(unsigned)});
        gpu.check(gpu.cuStreamSynchronize(stream));
        stale += 1 - gpu.download<unsigned>(seen, 1)[0];
      }
      const char* name = same_stream ? "upload_on_the_stream" : "synchronous_upload";
      findings[name][fmt::format("{} KiB", bytes >> 10)] = tally(name, trials, stale, same_stream);
    }
  }
  return findings;
}

Json legacy_stream(Gpu& gpu) {
  // The result is odd, and takes a chain of dependent steps to reach.
  const CUfunction write_late = gpu.kernel(R"(KERNEL(u32* to, u64 steps) {
    u32 state = 1;
    for (u64 step = 0; step < steps; ++step) state = state * state + 12345;
    *to = state | 1;
  })");
  const CUfunction copy = gpu.kernel("KERNEL(u32* to, const u32* from) { *to = *from; }");
  const CUdeviceptr data = gpu.zeros(sizeof(unsigned));
  const CUdeviceptr seen = gpu.zeros(sizeof(unsigned));
  const CUstream legacy = nullptr;
  const CUstream blocking = gpu.stream(CU_STREAM_DEFAULT);
  const CUstream non_blocking = gpu.stream(CU_STREAM_NON_BLOCKING);
  const std::tuple<const char*, CUstream, CUstream, bool> cases[] = {
      {"legacy_then_blocking", legacy, blocking, true},
      {"blocking_then_legacy", blocking, legacy, true},
      {"legacy_then_non_blocking", legacy, non_blocking, false},
      {"non_blocking_then_legacy", non_blocking, legacy, false},
  };
  const unsigned trials = gpu.simulated ? 2 : 50;
  Json findings;
  for (const auto& [name, writer, reader, is_promised] : cases) {
    unsigned stale = 0;
    for (unsigned trial = 0; trial < trials; ++trial) {
      gpu.clear(data, sizeof(unsigned));
      gpu.launch(write_late, {writer}, {data, gpu.simulated ? 10U : 500'000U});
      gpu.launch(copy, {reader}, {seen, data});
      gpu.check(gpu.cuStreamSynchronize(reader));
      stale += gpu.download<unsigned>(seen, 1)[0] == 0 ? 1 : 0;
    }
    findings[name] = tally(name, trials, stale, is_promised);
  }
  return findings;
}

}  // namespace kit
