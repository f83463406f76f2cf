// The stand-in cuBLASLt: its results, and a planted fault for each check.
#include <cublasLt.h>

#include "sim/tests/gpu.h"

namespace fusejit::sim {
namespace {

using Floats = std::vector<float>;

#define EXPECT_LT_OK(call) EXPECT_EQ(call, CUBLAS_STATUS_SUCCESS)

class CublasLt : public Gpu {
 protected:
  struct Matrix {
    uint64_t rows;
    uint64_t columns;
    int64_t leading_dimension;
    CUdeviceptr address;
    int32_t batch = 1;
    int64_t batch_stride = 0;
  };

  // [1 3 5] times [1 0] is [ 6 -2]
  // [2 4 6]       [0 1]    [ 8 -2]
  //               [1 -1]
  void SetUp() override {
    Gpu::SetUp();
    EXPECT_LT_OK(cublasLtCreate(&handle));
    a = {2, 3, 2, upload(Floats{1, 2, 3, 4, 5, 6, 0})};
    b = {3, 2, 3, upload(Floats{1, 0, 1, 0, 1, -1})};
    d = {2, 2, 2, upload(Floats(4, 9))};
    control.reset_counters();
  }

  void TearDown() override {
    EXPECT_LT_OK(cublasLtDestroy(handle));
    EXPECT_EQ(control.counters().live_descriptors, 0);
    Gpu::TearDown();
  }

  cublasLtMatrixLayout_t layout_of(const Matrix& matrix) const {
    cublasLtMatrixLayout_t layout = nullptr;
    cublasLtMatrixLayoutCreate(&layout, type, matrix.rows, matrix.columns,
                               matrix.leading_dimension);
    cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &matrix.batch, 4);
    cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                     &matrix.batch_stride, 8);
    return layout;
  }

  // Searches and then launches. Gives the first status that is not success.
  cublasStatus_t multiply(CUstream stream = nullptr) const {
    const std::array layouts = {layout_of(a), layout_of(b), layout_of(d)};
    const auto [in_a, in_b, in_d] = layouts;
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatmulDescCreate(&operation, compute, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transform_a, 4);
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, 4);
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, 8);
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtMatmulPreferenceCreate(&preference);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value);
    };
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_a);
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{1024});
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, reductions);

    cublasLtMatmulHeuristicResult_t found = {};
    int count = 0;
    cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(handle, operation, in_a, in_b, in_d,
                                                           in_d, preference, 1, &found, &count);
    if (status == CUBLAS_STATUS_SUCCESS) {
      const auto at = [](CUdeviceptr address) { return reinterpret_cast<void*>(address); };
      status = cublasLtMatmul(handle, operation, &alpha, at(a.address), in_a, at(b.address), in_b,
                              &beta, at(d.address), in_d, at(d.address), in_d, &found.algo,
                              at(workspace), workspace_bytes, stream);
    }
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatmulDescDestroy(operation);
    for (cublasLtMatrixLayout_t layout : layouts) cublasLtMatrixLayoutDestroy(layout);
    return status;
  }

  Floats result() const {
    EXPECT_LT_OK(multiply());
    return download<float>(d.address, d.rows * d.columns * d.batch);
  }

  // With `field` set to `wrong` for this one call.
  template <class T>
  void expect_refusal(T& field, std::type_identity_t<T> wrong, const std::string& pattern) {
    const T right = std::exchange(field, wrong);
    EXPECT_NE(multiply(), CUBLAS_STATUS_SUCCESS) << pattern;
    expect_fault(pattern);
    field = right;
  }

  cublasLtHandle_t handle = nullptr;
  Matrix a = {};
  Matrix b = {};
  Matrix d = {};
  cudaDataType type = CUDA_R_32F;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  int32_t transform_a = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  CUdeviceptr bias = 0;
  float alpha = 1;
  float beta = 0;
  uint32_t alignment_a = 256;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  CUdeviceptr workspace = 0;
  size_t workspace_bytes = 0;
};

TEST_F(CublasLt, IsColumnMajorAndAppliesScalesAndEpilogues) {
  EXPECT_EQ(result(), (Floats{6, 8, -2, -2}));
  alpha = 2;
  beta = 1;
  EXPECT_EQ(result(), (Floats{18, 24, -6, -6}));
  beta = 0;
  epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
  bias = upload(Floats{1, 10});
  EXPECT_EQ(result(), (Floats{13, 26, 0, 6}));
  EXPECT_EQ(control.counters().launches, 3);
  EXPECT_EQ(control.counters().matmuls, 3);
}

TEST_F(CublasLt, FollowsTransformsAndStrides) {
  a = {3, 2, 4, a.address, 2, 0};
  transform_a = CUBLAS_OP_T;
  b = {3, 1, 3, b.address, 2, 3};
  d = {2, 1, 2, d.address, 2, 2};
  EXPECT_EQ(result(), (Floats{4, 5, -1, 6}));
}

TEST_F(CublasLt, RoundsOperandsOnlyForTf32) {
  a.address = upload(Floats{1 + 0x1p-12F, 1 + 0x1p-10F, 0, 0, 0, 0});
  EXPECT_EQ(result(), (Floats{1 + 0x1p-12F, 1 + 0x1p-10F, 0, 0}));
  compute = CUBLAS_COMPUTE_32F_FAST_TF32;
  EXPECT_EQ(result(), (Floats{1, 1 + 0x1p-10F, 0, 0}));
}

TEST_F(CublasLt, SplitsALongSumInTheLeastExactWayAllowed) {
  std::vector<__half> terms(512, __half(256.0F));
  std::fill(terms.begin() + 256, terms.end(), __half(-256.0F));
  type = CUDA_R_16F;
  a = {1, 512, 1, upload(terms)};
  b = {512, 1, 512, upload(std::vector<__half>(512, __half(1.0F)))};
  d = {1, 1, 1, d.address};
  workspace_bytes = 8;
  workspace = allocate(264);
  const auto sum = [&] {
    EXPECT_LT_OK(multiply());
    return static_cast<float>(download<__half>(d.address, 1)[0]);
  };
  EXPECT_TRUE(std::isnan(sum()));
  reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  EXPECT_EQ(sum(), 0);

  expect_refusal(workspace_bytes, 4, "the workspace is smaller");
  expect_refusal(workspace_bytes, 512, "the workspace spans 512 bytes");
  expect_refusal(workspace, workspace + 16, "the workspace aligned to 256");
  expect_refusal(workspace, a.address, "the workspace overlaps A");
}

TEST_F(CublasLt, RefusesWhatBreaksARule) {
  expect_refusal(a.leading_dimension, 1, "A has 2 rows, but a leading dimension of 1");
  expect_refusal(a.columns, 0, "A is empty");
  expect_refusal(a.batch, 2, "A must have the batch count of D");
  expect_refusal(transform_a, CUBLAS_OP_T, "3 x 2 times 3 x 2 is not 2 x 2");
  expect_refusal(compute, CUBLAS_COMPUTE_64F, "compute or scale type");
  expect_refusal(epilogue, CUBLASLT_EPILOGUE_DGELU, "is not simulated");
  expect_refusal(epilogue, CUBLASLT_EPILOGUE_BIAS, "the bias spans 8 bytes at 0x0");
  expect_refusal(b.leading_dimension, 4, "B spans 28 bytes");
  expect_refusal(d.address, b.address, "D overlaps B");
  expect_refusal(a.address, a.address + 4, "needs A aligned to 16 bytes");
  a.address += 4;
  alignment_a = 4;
  EXPECT_EQ(result(), (Floats{8, 3, -2, 5}));

  use_device(1);
  EXPECT_EQ(multiply(), CUBLAS_STATUS_INVALID_VALUE);
  expect_fault("a context that is not current");
  use_device(0);
}

TEST_F(CublasLt, ChecksTheSizesOfAttributesAndTheLivesOfDescriptors) {
  cublasLtMatrixLayout_t layout = layout_of(a);
  const int64_t wide = 2;
  EXPECT_EQ(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &wide, 8),
            CUBLAS_STATUS_INVALID_VALUE);
  expect_fault("has 4 bytes, not 8");
  EXPECT_LT_OK(cublasLtMatrixLayoutDestroy(layout));
  EXPECT_EQ(cublasLtMatrixLayoutDestroy(layout), CUBLAS_STATUS_INVALID_VALUE);
  expect_fault("not a live matrix layout");
}

TEST_F(CublasLt, ReportsReadingWhatWasNeverWritten) {
  b.address = allocate(24);
  result();
  expect_fault("column 0 of B was never written");
}

TEST_F(CublasLt, AnswersNotSupportedWhenToldTo) {
  control.refuse_algorithm();
  EXPECT_EQ(multiply(), CUBLAS_STATUS_NOT_SUPPORTED);
  EXPECT_EQ(result(), (Floats{6, 8, -2, -2}));
  EXPECT_EQ(control.counters().algorithm_searches, 2);
}

TEST_F(CublasLt, RunsInStreamOrderAndIsCaptured) {
  CUstream side = stream();
  EXPECT_OK(cuStreamBeginCapture(side, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_LT_OK(multiply(side));
  CUgraph graph = nullptr;
  EXPECT_OK(cuStreamEndCapture(side, &graph));
  EXPECT_OK(cuStreamSynchronize(side));
  CUgraphExec executable = nullptr;
  EXPECT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  EXPECT_OK(cuGraphLaunch(executable, side));
  EXPECT_EQ(download<float>(d.address, 4), Floats(4, 9));
  EXPECT_OK(cuStreamSynchronize(side));
  EXPECT_EQ(download<float>(d.address, 4), (Floats{6, 8, -2, -2}));
  EXPECT_OK(cuGraphExecDestroy(executable));
  EXPECT_OK(cuGraphDestroy(graph));
}

}  // namespace
}  // namespace fusejit::sim
