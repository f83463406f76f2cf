#include "sim/cublaslt/multiply.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sim/interpreter/float_mode.h"

namespace fusejit::sim::lt {
namespace {

// Keeps 10 bits of the fraction.
float to_tf32(float x) {
  if (std::isnan(x)) return x;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x1000) & ~uint32_t{0x1fff});
}

// Elements are stored as `Element` and summed as `Sum`.
template <class Element, class Sum>
class Multiplier {
 public:
  Multiplier(const Problem& problem, CUcontext context)
      : problem_(problem), context_(context), rows_(problem.d.layout.rows) {}

  void run(int64_t batch) {
    const Operation& operation = problem_.operation;
    const std::vector<Sum> a = factor(problem_.a, batch, operation.transform_a);
    const std::vector<Sum> b = factor(problem_.b, batch, operation.transform_b);
    std::vector<Sum> c;
    if (problem_.beta != 0) c = load(problem_.c, batch, CUBLAS_OP_N);
    std::vector<Sum> bias;
    if (problem_.has(CUBLASLT_EPILOGUE_BIAS)) bias = load(problem_.bias(), 0, CUBLAS_OP_N);

    const Allocation& memory = find_memory(problem_.d, context_, CUDA_ERROR_ILLEGAL_ADDRESS);
    for (uint64_t column = 0; column < problem_.d.layout.columns; ++column) {
      const uint64_t address = address_of(problem_.d, batch, column);
      const std::vector<Sum> sums = times(a, &b[column * problem_.depth()]);
      for (uint64_t row = 0; row < rows_; ++row) {
        Sum value = static_cast<Sum>(problem_.alpha) * sums[row];
        if (!c.empty()) value += static_cast<Sum>(problem_.beta) * c[column * rows_ + row];
        if (!bias.empty()) value += bias[row];
        if (problem_.has(CUBLASLT_EPILOGUE_RELU) && value < 0) value = 0;  // NaN stays
        reinterpret_cast<Element*>(memory.data_at(address))[row] = Element(value);
      }
      memory.mark_written(address, rows_ * sizeof(Element));
    }
  }

 private:
  static uint64_t address_of(const Matrix& matrix, int64_t batch, uint64_t column) {
    const Layout& layout = matrix.layout;
    return matrix.address +
           (batch * layout.batch_stride + column * layout.leading_dimension) * sizeof(Element);
  }

  // Dense and column-major, after the transform.
  std::vector<Sum> load(const Matrix& matrix, int64_t batch, int32_t transform) {
    const Allocation& memory = find_memory(matrix, context_, CUDA_ERROR_ILLEGAL_ADDRESS);
    const uint64_t rows = matrix.layout.rows;
    const uint64_t columns = matrix.layout.columns;
    std::vector<Sum> values(rows * columns);
    for (uint64_t column = 0; column < columns; ++column) {
      const uint64_t address = address_of(matrix, batch, column);
      if (!memory.is_written(address, rows * sizeof(Element)) && !std::exchange(has_faulted_, true))
        report_fault(fmt::format("matmul: column {} of {} was never written", column, matrix.name));
      const auto* elements = reinterpret_cast<const Element*>(memory.data_at(address));
      for (uint64_t row = 0; row < rows; ++row) {
        values[transform == CUBLAS_OP_N ? column * rows + row : row * columns + column] =
            static_cast<Sum>(elements[row]);
      }
    }
    return values;
  }

  std::vector<Sum> factor(const Matrix& matrix, int64_t batch, int32_t transform) {
    std::vector<Sum> values = load(matrix, batch, transform);
    if (problem_.operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32) {
      for (Sum& value : values) value = to_tf32(static_cast<float>(value));
    }
    return values;
  }

  std::vector<Sum> times(const std::vector<Sum>& a, const Sum* column) const {
    const uint64_t depth = problem_.depth();
    const bool is_split = problem_.reduction != CUBLASLT_REDUCTION_SCHEME_NONE;
    const bool rounds_parts =
        is_split && problem_.reduction != CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    std::vector<Sum> sums(rows_);
    std::vector<Sum> parts(rows_);
    for (uint64_t k = 0; k < depth;) {
      std::ranges::fill(parts, 0);
      for (const uint64_t end = is_split ? std::min(k + kSplitDepth, depth) : depth; k < end; ++k) {
        for (uint64_t row = 0; row < rows_; ++row) parts[row] += a[k * rows_ + row] * column[k];
      }
      for (uint64_t row = 0; row < rows_; ++row)
        sums[row] += rounds_parts ? static_cast<Sum>(Element(parts[row])) : parts[row];
    }
    return sums;
  }

  const Problem& problem_;
  CUcontext context_;
  uint64_t rows_;
  bool has_faulted_ = false;
};

template <class Element, class Sum>
void multiply_as(const Problem& problem, CUcontext context) {
  Multiplier<Element, Sum> multiplier(problem, context);
  for (int32_t batch = 0; batch < problem.d.layout.batch; ++batch) multiplier.run(batch);
}

}  // namespace

size_t size_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_16F:
    case CUDA_R_16BF: return 2;
    case CUDA_R_32F: return 4;
    case CUDA_R_64F: return 8;
    default: return 0;
  }
}

size_t Matrix::span_bytes() const {
  const auto& [type, rows, columns, leading_dimension, batch, batch_stride] = layout;
  return ((batch - 1) * batch_stride + (columns - 1) * leading_dimension + rows) * size_of(type);
}

const Allocation& find_memory(const Matrix& matrix, CUcontext context, CUresult code) {
  const Allocation* memory = driver().memory.find(matrix.address, matrix.span_bytes());
  if (memory == nullptr) {
    refuse(code, "{} spans {} bytes at {:#x}: {}", matrix.name, matrix.span_bytes(), matrix.address,
           driver().memory.explain(matrix.address));
  }
  if (memory->context != context && memory->kind != Allocation::Kind::kPinnedHost)
    refuse(code, "{} is in memory of another device or context", matrix.name);
  return *memory;
}

void multiply(const Problem& problem, CUcontext context) {
  const DefaultFloatEnvironment environment;
  switch (problem.d.layout.type) {
    case CUDA_R_16F: return multiply_as<__half, float>(problem, context);
    case CUDA_R_16BF: return multiply_as<__nv_bfloat16, float>(problem, context);
    case CUDA_R_32F: return multiply_as<float, float>(problem, context);
    default: return multiply_as<double, double>(problem, context);
  }
}

}  // namespace fusejit::sim::lt
