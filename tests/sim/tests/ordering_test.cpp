// Deferred work: a missing wait must give a wrong answer, and a present one the right answer.
#include "sim/tests/gpu.h"

namespace fusejit::sim {
namespace {

class Ordering : public Gpu {
 protected:
  void SetUp() override {
    Gpu::SetUp();
    cell = upload<uint8_t>({0});
  }

  void write(uint8_t value, CUstream on) const { EXPECT_OK(cuMemsetD8Async(cell, value, 1, on)); }

  int read(CUstream on) const {
    uint8_t value = 0xff;
    EXPECT_OK(cuMemcpyDtoHAsync(&value, cell, 1, on));
    EXPECT_OK(cuStreamSynchronize(on));
    return value;
  }

  CUdeviceptr cell = 0;
};

TEST_F(Ordering, NothingRunsUntilAWait) {
  const CUstream work = stream();
  uint8_t value = 0xff;
  write(1, work);
  EXPECT_OK(cuMemcpyDtoHAsync(&value, cell, 1, work));
  EXPECT_EQ(cuStreamQuery(work), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(value, 0xff);
  EXPECT_OK(cuStreamSynchronize(work));
  EXPECT_OK(cuStreamQuery(work));
  EXPECT_EQ(value, 1);
}

TEST_F(Ordering, AWaitRunsOnlyWhatItDependsOn) {
  const CUstream producer = stream();
  const CUstream consumer = stream();
  const CUevent produced = event();
  write(1, producer);
  EXPECT_OK(cuEventRecord(produced, producer));
  write(2, producer);
  EXPECT_EQ(read(consumer), 0);
  EXPECT_EQ(cuEventQuery(produced), CUDA_ERROR_NOT_READY);
  EXPECT_OK(cuStreamWaitEvent(consumer, produced, 0));
  EXPECT_EQ(read(consumer), 1);
  EXPECT_OK(cuEventQuery(produced));
}

TEST_F(Ordering, UnorderedStreamsRunNewestFirst) {
  write(1, stream());
  write(2, stream());
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(read(nullptr), 1);
}

TEST_F(Ordering, TheLegacyStreamOrdersBlockingStreamsOnly) {
  const CUstream blocking = stream(CU_STREAM_DEFAULT);
  write(1, blocking);
  EXPECT_EQ(read(stream(CU_STREAM_DEFAULT)), 0);
  EXPECT_EQ(read(nullptr), 1);
  write(2, nullptr);
  EXPECT_EQ(read(stream()), 1);
  EXPECT_EQ(read(blocking), 2);
  write(3, stream());
  EXPECT_EQ(read(nullptr), 2);
}

TEST_F(Ordering, ASynchronousUploadIsStagedAndLandsLater) {
  uint8_t value = 1;
  EXPECT_OK(cuMemcpyHtoD(cell, &value, 1));
  value = 2;
  EXPECT_EQ(read(stream()), 0);
  EXPECT_EQ(read(nullptr), 1);
}

TEST_F(Ordering, PinnedMemoryIsReadWhenTheCopyRuns) {
  void* pinned = nullptr;
  EXPECT_OK(cuMemAllocHost(&pinned, 1));
  *static_cast<uint8_t*>(pinned) = 1;
  EXPECT_OK(cuMemcpyHtoDAsync(cell, pinned, 1, nullptr));
  *static_cast<uint8_t*>(pinned) = 2;
  EXPECT_EQ(read(nullptr), 2);
  EXPECT_OK(cuMemFreeHost(pinned));
}

TEST_F(Ordering, WorkOutlivesItsStreamAndFreeingWaitsForIt) {
  CUstream brief = nullptr;
  CUdeviceptr other = 0;
  EXPECT_OK(cuMemAlloc(&other, 1));
  EXPECT_OK(cuStreamCreate(&brief, CU_STREAM_NON_BLOCKING));
  for (int i = 0; i <= 100'000; ++i) write(i, brief);
  EXPECT_OK(cuStreamDestroy(brief));
  expect_fault(cuStreamQuery(brief), CUDA_ERROR_INVALID_HANDLE, "not a live stream");
  EXPECT_OK(cuMemFree(other));
  EXPECT_EQ(read(nullptr), 100'000 % 256);
}

TEST_F(Ordering, EventTimesIncrease) {
  const CUevent start = event();
  const CUevent end = event();
  float milliseconds = 0;
  expect_fault(cuEventElapsedTime(&milliseconds, start, end), CUDA_ERROR_INVALID_HANDLE,
               "never recorded");
  EXPECT_OK(cuEventRecord(start, nullptr));
  EXPECT_OK(cuEventRecord(end, nullptr));
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, start, end), CUDA_ERROR_NOT_READY);
  EXPECT_OK(cuEventSynchronize(end));
  EXPECT_OK(cuEventElapsedTime(&milliseconds, start, end));
  EXPECT_GT(milliseconds, 0);
}

}  // namespace
}  // namespace fusejit::sim
