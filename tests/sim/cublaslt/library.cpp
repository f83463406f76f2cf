// The handle, the descriptors and the statuses.
#include "sim/cublaslt/library.h"

namespace fusejit::sim::lt {
namespace {

// A new value for an attribute, which must have the size of its field.
struct Value {
  template <class T>
  void put_in(T& field) const {
    require(bytes != nullptr, "the attribute's value must not be null");
    if (size != sizeof field) {
      refuse(CUDA_ERROR_INVALID_VALUE, "attribute {} has {} bytes, not {}", attribute, sizeof field,
             size);
    }
    std::memcpy(&field, bytes, size);
  }

  [[noreturn]] void refuse_unknown() const {
    refuse(CUDA_ERROR_NOT_SUPPORTED, "attribute {} is not simulated", attribute);
  }

  unsigned attribute;
  const void* bytes;
  size_t size;
};

}  // namespace

Library& library() {
  static auto* const instance = new Library;
  return *instance;
}

cublasStatus_t lt_call(Needs needs, const std::function<void()>& body, const char* name) {
  switch (call(needs, body, name)) {
    case CUDA_SUCCESS: return CUBLAS_STATUS_SUCCESS;
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_VALUE: return CUBLAS_STATUS_INVALID_VALUE;
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_NOT_INITIALIZED: return CUBLAS_STATUS_NOT_INITIALIZED;
    case CUDA_ERROR_NOT_SUPPORTED: return CUBLAS_STATUS_NOT_SUPPORTED;
    default: return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

extern "C" {

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

const char* cublasLtGetStatusName(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "CUBLAS_STATUS_SUCCESS";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case CUBLAS_STATUS_INVALID_VALUE: return "CUBLAS_STATUS_INVALID_VALUE";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "CUBLAS_STATUS_EXECUTION_FAILED";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "CUBLAS_STATUS_NOT_SUPPORTED";
    default: return "<unknown>";
  }
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return lt_call(Needs::kHealth, [&] {
    cublasLtHandle_t& result = output(handle);
    result = library().handles.add({current_context()});
  });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return lt_call(Needs::kCleanUp, [&] { library().handles.remove(handle); });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns,
                                          int64_t leading_dimension) {
  return lt_call(Needs::kNothing, [&] {
    cublasLtMatrixLayout_t& result = output(layout);
    result = library().layouts.add({type, rows, columns, leading_dimension});
  });
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* bytes, size_t size) {
  return lt_call(Needs::kNothing, [&] {
    Layout& layout = library().layouts.at(handle);
    const Value value{attribute, bytes, size};
    switch (attribute) {
      case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return value.put_in(layout.batch);
      case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return value.put_in(layout.batch_stride);
      default: value.refuse_unknown();
    }
  });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return lt_call(Needs::kNothing, [&] { library().layouts.remove(layout); });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute, cudaDataType scale) {
  return lt_call(Needs::kNothing, [&] {
    cublasLtMatmulDesc_t& result = output(operation);
    result = library().operations.add({compute, scale});
  });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* bytes, size_t size) {
  return lt_call(Needs::kNothing, [&] {
    Operation& operation = library().operations.at(handle);
    const Value value{attribute, bytes, size};
    switch (attribute) {
      case CUBLASLT_MATMUL_DESC_TRANSA: return value.put_in(operation.transform_a);
      case CUBLASLT_MATMUL_DESC_TRANSB: return value.put_in(operation.transform_b);
      case CUBLASLT_MATMUL_DESC_EPILOGUE: return value.put_in(operation.epilogue);
      case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return value.put_in(operation.bias);
      default: value.refuse_unknown();
    }
  });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return lt_call(Needs::kNothing, [&] { library().operations.remove(operation); });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return lt_call(Needs::kNothing, [&] {
    cublasLtMatmulPreference_t& result = output(preference);
    result = library().preferences.add({});
  });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* bytes, size_t size) {
  return lt_call(Needs::kNothing, [&] {
    auto& [max_workspace_bytes, reduction_schemes, alignments] = library().preferences.at(handle);
    const Value value{attribute, bytes, size};
    switch (attribute) {
      case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return value.put_in(max_workspace_bytes);
      case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return value.put_in(reduction_schemes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return value.put_in(alignments[0]);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return value.put_in(alignments[1]);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return value.put_in(alignments[2]);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return value.put_in(alignments[3]);
      default: value.refuse_unknown();
    }
  });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return lt_call(Needs::kNothing, [&] { library().preferences.remove(preference); });
}

}  // extern "C"

}  // namespace fusejit::sim::lt
