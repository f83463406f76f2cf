#pragma once

#include <cublasLt.h>

#include <string_view>

namespace jit::runtime::cuda {

#define JIT_CUBLASLT_FUNCTIONS(X)         \
  X(cublasLtCreate)                       \
  X(cublasLtGetStatusName)                \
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

/// cuBLASLt, loaded on first use: it is large, and only a matmul needs it.
struct CublasLt {
#define JIT_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  JIT_CUBLASLT_FUNCTIONS(JIT_MEMBER)
#undef JIT_MEMBER

  std::size_t version = 0;
};

/// Fails with what to do if the library is missing or too old.
const CublasLt& cublaslt();

/// Fails unless `status` is success: "cannot <action>: <cause>; <what to do>".
void check(cublasStatus_t status, std::string_view action);

}  // namespace jit::runtime::cuda
