// cuBLASLt, called as fusejit's row-major Y[M,N] = X[M,K] W[K,N] has to call it. The library is
// column-major, so it gets W as A (N x K), X as B (K x M), and Y as D (N x M).
#pragma once

#include <cublasLt.h>

#include "gpu_kit/probes/gpu.h"

namespace kit {

#define KIT_CUBLASLT_FUNCTIONS(X)         \
  X(cublasLtCreate)                       \
  X(cublasLtDestroy)                      \
  X(cublasLtGetStatusName)                \
  X(cublasLtGetVersion)                   \
  X(cublasLtMatmul)                       \
  X(cublasLtMatmulAlgoGetHeuristic)       \
  X(cublasLtMatmulDescCreate)             \
  X(cublasLtMatmulDescDestroy)            \
  X(cublasLtMatmulDescSetAttribute)       \
  X(cublasLtMatmulPreferenceCreate)       \
  X(cublasLtMatmulPreferenceDestroy)      \
  X(cublasLtMatmulPreferenceSetAttribute) \
  X(cublasLtMatrixLayoutCreate)           \
  X(cublasLtMatrixLayoutDestroy)          \
  X(cublasLtMatrixLayoutSetAttribute)

struct CublasLtFunctions {
#define KIT_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  KIT_CUBLASLT_FUNCTIONS(KIT_MEMBER)
#undef KIT_MEMBER
};

struct Precision {
  const char* name;
  cudaDataType data;
  cublasComputeType_t compute;
  cudaDataType scale;
};

struct Matmul {
  Precision precision;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  /// Whether A and B are stored transposed.
  bool transpose_a = false;
  bool transpose_b = false;
  /// The order of all four layouts. CUBLASLT_ORDER_ROW is only for asking what it supports.
  cublasLtOrder_t order = CUBLASLT_ORDER_COL;
  CUdeviceptr a = 0;
  CUdeviceptr b = 0;
  CUdeviceptr d = 0;
  /// N elements, which the gradient epilogues write; BGRADB writes M.
  CUdeviceptr bias = 0;
  /// Room for M rows of N elements, N rounded up to 128.
  CUdeviceptr auxiliary = 0;
};

class CublasLt : CublasLtFunctions {
 public:
  static constexpr const char* kFound = "found";

  explicit CublasLt(Gpu& gpu);
  ~CublasLt() { cublasLtDestroy(handle_); }
  CublasLt(const CublasLt&) = delete;
  CublasLt& operator=(const CublasLt&) = delete;

  std::size_t version() const { return cublasLtGetVersion(); }

  /// kFound if the heuristic offers an algorithm, else its answer.
  std::string ask(const Matmul& matmul) const { return attempt(matmul, false); }
  /// The same, and runs the algorithm if there is one. The scale type must be f32.
  std::string run(const Matmul& matmul) const { return attempt(matmul, true); }

 private:
  struct Descriptors;

  std::string attempt(const Matmul& matmul, bool should_run) const;
  void check(cublasStatus_t status,
             std::source_location where = std::source_location::current()) const;

  Gpu& gpu_;
  cublasLtHandle_t handle_ = nullptr;
  std::uint64_t workspace_bytes_;
  CUdeviceptr workspace_;
};

}  // namespace kit
