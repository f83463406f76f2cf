// The stand-in cuBLASLt's objects, and the frame that its calls run in. It shares the driver's
// lock, memory and streams.
#pragma once

#include <cublasLt.h>

#include "sim/driver/driver.h"

namespace fusejit::sim::lt {

struct Handle {
  CUcontext context;
};

// A column-major matrix as it is stored.
struct Layout {
  cudaDataType type;
  uint64_t rows;
  uint64_t columns;
  int64_t leading_dimension;
  int32_t batch = 1;
  int64_t batch_stride = 0;

  bool operator==(const Layout&) const = default;
};

struct Operation {
  cublasComputeType_t compute;
  cudaDataType scale;
  int32_t transform_a = CUBLAS_OP_N;
  int32_t transform_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  uint64_t bias = 0;
};

struct Preference {
  uint64_t max_workspace_bytes = 0;
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments = {256, 256, 256, 256};  // of A, B, C and D
};

struct Library {
  size_t live_descriptors() const {
    return layouts.size() + operations.size() + preferences.size();
  }

  Registry<cublasLtHandle_t, Handle> handles{"cuBLASLt handle", CUDA_ERROR_NOT_INITIALIZED};
  Registry<cublasLtMatrixLayout_t, Layout> layouts{"matrix layout"};
  Registry<cublasLtMatmulDesc_t, Operation> operations{"matmul descriptor"};
  Registry<cublasLtMatmulPreference_t, Preference> preferences{"matmul preference"};
};

Library& library();

// As sim::call, with the result translated.
cublasStatus_t lt_call(Needs needs, const std::function<void()>& body,
                       const char* name = __builtin_FUNCTION());

}  // namespace fusejit::sim::lt
