// A planted fault for each mistake that a kernel can make.
#include "sim/tests/gpu.h"

namespace fusejit::sim {
namespace {

using KernelFault = Gpu;

constexpr char kCopy[] =
    "KERNEL k(float* to, float* from) { to[threadIdx.x] = from[threadIdx.x]; }";

TEST_F(KernelFault, OutOfBoundsSaysWhere) {
  const CUfunction copy = kernel(kCopy);
  const CUdeviceptr five = upload(std::vector<float>(5));
  const CUdeviceptr six = upload(std::vector<float>(6));
  expect_fault(
      run(copy, {.threads = 6}, {six, five}), CUDA_ERROR_ILLEGAL_ADDRESS,
      R"(kernel k, block \(0,0,0\), thread \(5,0,0\), PTX line [0-9]+ `ld.global.f32 .*`: )"
      "read of 4 bytes at global address 0x.*: out of bounds, at offset 20 of an allocation of 20 "
      "bytes");
  expect_fault(run(copy, {}, {five - 4, six}), CUDA_ERROR_ILLEGAL_ADDRESS,
               "write of 4 .* offset -4");
  expect_fault(run(copy, {}, {allocate(3), six}), CUDA_ERROR_ILLEGAL_ADDRESS,
               "offset 0 of .* 3 bytes");
}

TEST_F(KernelFault, OutOfBoundsOfSharedOrLocalMemory) {
  expect_fault(run(ptx(".shared .b32 s[2]; st.shared.u32 [s+8], 1;"), {}, {0}),
               CUDA_ERROR_ILLEGAL_ADDRESS, "shared address 0x8: out of bounds of 8 bytes");
  expect_fault(run(ptx(".local .b32 l[2]; st.local.u32 [l+-4], 1;"), {}, {0}),
               CUDA_ERROR_ILLEGAL_ADDRESS, "local address .* out of bounds");
}

TEST_F(KernelFault, Misaligned) {
  const CUdeviceptr data = upload(std::vector<float>(8));
  const CUfunction load_vector = ptx("ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%data];");
  EXPECT_OK(run(load_vector, {}, {data + 16}));
  expect_fault(run(load_vector, {}, {data + 8}), CUDA_ERROR_MISALIGNED_ADDRESS,
               "16 bytes .* misaligned");
}

TEST_F(KernelFault, FreedMemory) {
  CUdeviceptr freed = 0;
  EXPECT_OK(cuMemAlloc(&freed, 4));
  EXPECT_OK(cuMemFree(freed));
  expect_fault(run(kernel(kCopy), {}, {freed, upload<float>({1})}), CUDA_ERROR_ILLEGAL_ADDRESS,
               "freed");
}

TEST_F(KernelFault, MemoryOfTheHostOrOfAnotherDevice) {
  const CUdeviceptr on_first = upload<float>({1});
  use_device(1);
  const CUfunction copy = kernel(kCopy);
  float on_host = 0;
  expect_fault(run(copy, {}, {allocate(4), on_first}), CUDA_ERROR_ILLEGAL_ADDRESS,
               "another device");
  expect_fault(run(copy, {}, {allocate(4), reinterpret_cast<uint64_t>(&on_host)}),
               CUDA_ERROR_ILLEGAL_ADDRESS, "not device memory");
}

TEST_F(KernelFault, NeverWrittenMemory) {
  const CUdeviceptr half_written = allocate(16);
  EXPECT_OK(cuMemsetD8(half_written, 0, 9));
  const CUdeviceptr duplicate = allocate(16);
  EXPECT_OK(cuMemcpyDtoD(duplicate, half_written, 16));
  expect_fault(run(kernel(kCopy), {.threads = 4}, {allocate(16), duplicate}), CUDA_SUCCESS,
               R"(thread \(2,0,0\).* never written)");
  char bytes[16];
  expect_fault(cuMemcpyDtoH(bytes, half_written, 16), CUDA_SUCCESS, "byte 9 was never written");
}

TEST_F(KernelFault, SharedMemoryThatOnlyAnEarlierBlockWrote) {
  const CUfunction stale = ptx(R"(.shared .b32 s; mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 0;
                                  @%p0 st.shared.u32 [s], 1;
                                  ld.shared.u32 %r1, [s];)");
  expect_fault(run(stale, {.blocks = 2}, {0}), CUDA_SUCCESS, R"(block \(1,0,0\).* never written)");
}

// Each thread fills its own cell, then reads that of the thread `distance` away.
std::string exchange(const std::string& before_read, const std::string& after_read) {
  return R"(KERNEL k(int* out, long long distance) {
    volatile __shared__ int cells[64];
    cells[threadIdx.x] = 0;
    __syncthreads();
    cells[threadIdx.x] = threadIdx.x;)" +
         before_read + "out[threadIdx.x] = cells[threadIdx.x ^ distance];" + after_read + "}";
}

TEST_F(KernelFault, SharedMemoryRace) {
  const CUdeviceptr out = allocate(256);
  const Shape shape = {.threads = 64};
  expect_fault(run(kernel(exchange("", "")), shape, {out, 1}), CUDA_SUCCESS, "races with thread 0");
  EXPECT_OK(run(kernel(exchange("__syncthreads();", "")), shape, {out, 32}));

  const CUfunction overwrites_early =
      kernel(exchange("__syncthreads();", "cells[threadIdx.x] += 1;"));
  expect_fault(run(overwrites_early, shape, {out, 32}), CUDA_SUCCESS, "races with");

  const CUfunction syncs_warp = kernel(exchange("__syncwarp();", ""));
  EXPECT_OK(run(syncs_warp, shape, {out, 1}));
  EXPECT_TRUE(control.take_faults().empty());
  expect_fault(run(syncs_warp, shape, {out, 32}), CUDA_SUCCESS, "races with");
}

TEST_F(KernelFault, RaceOfAWriterThatAlsoRead) {
  const CUfunction racy = ptx(R"(.shared .b32 s; mov.u32 %r0, %tid.x; setp.eq.u32 %p0, %r0, 1;
                                 @%p0 st.shared.u32 [s], 1;
                                 bar.sync 0;
                                 ld.shared.u32 %r1, [s];
                                 @%p0 st.shared.u32 [s], 2;)");
  expect_fault(run(racy, {.threads = 2}, {0}), CUDA_SUCCESS, "write .* races with thread 0");
}

TEST_F(KernelFault, MissedBarrier) {
  const std::string third_thread = "mov.u32 %r0, %tid.x; setp.eq.u32 %p0, %r0, 2;\n";
  expect_fault(run(ptx(third_thread + "@%p0 ret; bar.sync 0;"), {.threads = 4}, {0}), CUDA_SUCCESS,
               "thread 2 misses this barrier: it exited");
  expect_fault(run(ptx(third_thread + "@%p0 bar.sync 0; @!%p0 bar.sync 0;"), {.threads = 4}, {0}),
               CUDA_SUCCESS, "thread 2 misses this barrier: it waits");
  expect_fault(run(ptx(third_thread + "@!%p0 bar.warp.sync 15; bar.sync 0;"), {.threads = 4}, {0}),
               CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock");
}

TEST_F(KernelFault, ShuffleWithAbsentLanes) {
  expect_fault(run(ptx("shfl.sync.down.b32 %r0, 7, 4, 31, -1;"), {.threads = 8}, {0}), CUDA_SUCCESS,
               "reads lane 8");
  expect_fault(run(ptx("shfl.sync.idx.b32 %r0, 7, 0, 31, 1;"), {.threads = 2}, {0}),
               CUDA_ERROR_ILLEGAL_INSTRUCTION, "not in its own mask");
}

TEST_F(KernelFault, ErrorIsStickyAndDropsLaterWork) {
  const CUfunction trap = ptx("trap;");
  EXPECT_OK(launch(trap, {}, {0}));
  EXPECT_OK(launch(trap, {}, {0}));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(control.counters().launches, 1);
  CUdeviceptr data = 0;
  expect_fault(cuMemAlloc(&data, 4), CUDA_ERROR_LAUNCH_FAILED, "trapped");
}

}  // namespace
}  // namespace fusejit::sim
