#include "sim/tests/gpu.h"

namespace fusejit::sim {
namespace {

class Counting : public Gpu {
 protected:
  // Runs `statement` on two blocks of 64 threads, with `i` as each one's global index.
  Counters count(const std::string& statement) {
    const CUfunction counted = kernel(R"(struct alignas(16) Four { float x[4]; };
        KERNEL k(float* out, float* in) { const int i = blockIdx.x * blockDim.x + threadIdx.x;)" +
                                      statement + "}");
    const CUdeviceptr in = upload(std::vector<float>(1024, 1e30F));
    const CUdeviceptr out = allocate(4096);
    control.reset_counters();
    EXPECT_OK(run(counted, {.blocks = 2, .threads = 64}, {out, in}));
    return control.counters();
  }
};

TEST_F(Counting, CoalescedVectors) {
  const Counters counters = count("((Four*)out)[i] = ((Four*)in)[i];");
  EXPECT_EQ(counters.launches, 1);
  EXPECT_EQ(counters.bytes_read, 2048);
  EXPECT_EQ(counters.bytes_written, 2048);
  EXPECT_EQ(counters.max_reads_of_a_byte, 1);
  EXPECT_EQ(counters.max_writes_of_a_byte, 1);
  EXPECT_EQ(counters.sectors, 128);
  EXPECT_EQ(counters.sector_bytes, 4096);
  EXPECT_EQ(counters.widest_access, 16);
  EXPECT_EQ(counters.wide_accesses, 256);
  EXPECT_EQ(counters.local_accesses, 0);
}

TEST_F(Counting, ALoopOverAThreadsOwnRunWastesSectors) {
  const Counters counters =
      count(R"(_Pragma("unroll 1") for (int j = 0; j < 8; ++j) out[8 * i + j] = 0;)");
  EXPECT_EQ(counters.sectors, 1024);
  EXPECT_EQ(counters.sector_bytes, 4096);
}

TEST_F(Counting, BroadcastsAndRepeatedWrites) {
  const Counters counters = count("out[i / 2] = in[0];");
  EXPECT_EQ(counters.max_reads_of_a_byte, 128);
  EXPECT_EQ(counters.max_writes_of_a_byte, 2);
  EXPECT_EQ(counters.sectors, 4 * (1 + 2));
  EXPECT_EQ(counters.sector_bytes, 4 * (4 + 64));
}

TEST_F(Counting, TheMathsLibraryUsesLocalMemoryAndUncountedTables) {
  const Counters counters = count("out[i] = sinf(in[i]);");
  EXPECT_GT(counters.local_accesses, 0);
  EXPECT_EQ(counters.bytes_read, 512);
}

TEST_F(Counting, CallsAndLiveObjects) {
  const CUdeviceptr data = upload<int>({1, 2});
  EXPECT_OK(cuMemcpyDtoD(data, data + 4, 4));
  download<int>(data, 2);
  ptx("");
  stream();
  event();
  const Counters before = control.counters();
  EXPECT_EQ(std::tuple(before.copies_to_device, before.copies_on_device, before.copies_to_host,
                       before.allocations, before.module_loads),
            std::tuple(1, 1, 1, 1, 1));
  EXPECT_EQ(before.waits, 3);
  control.reset_counters();
  const Counters after = control.counters();
  EXPECT_EQ(after.allocations, 0);
  EXPECT_EQ(std::tuple(after.live_allocations, after.live_bytes, after.live_modules,
                       after.live_streams, after.live_events),
            std::tuple(1, 8, 1, 1, 1));
}

}  // namespace
}  // namespace fusejit::sim
