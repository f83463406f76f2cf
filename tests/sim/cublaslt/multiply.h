// The arithmetic of a matmul whose arguments have been checked.
#pragma once

#include "sim/cublaslt/library.h"

namespace fusejit::sim::lt {

struct Matrix {
  // From the first element to just past the last.
  size_t span_bytes() const;

  const char* name;
  Layout layout;
  uint64_t address = 0;
};

// D = epilogue(alpha op(A) op(B) + beta C)
struct Problem {
  uint64_t depth() const {
    return operation.transform_a == CUBLAS_OP_N ? a.layout.columns : a.layout.rows;
  }
  bool has(cublasLtEpilogue_t part) const { return (operation.epilogue & part) != 0; }
  Matrix bias() const { return {"the bias", {d.layout.type, d.layout.rows, 1, 0}, operation.bias}; }

  Operation operation;
  Matrix a;
  Matrix b;
  Matrix c;
  Matrix d;
  double alpha = 1;
  double beta = 0;
  cublasLtReductionScheme_t reduction = CUBLASLT_REDUCTION_SCHEME_NONE;
};

// A sum that is split has parts of this many terms.
inline constexpr uint64_t kSplitDepth = 256;

// 0 for a type that is not simulated.
size_t size_of(cudaDataType type);

// Refuses with `code` unless all of the matrix lies in one allocation that the context can reach.
const Allocation& find_memory(const Matrix& matrix, CUcontext context, CUresult code);

void multiply(const Problem& problem, CUcontext context);

}  // namespace fusejit::sim::lt
