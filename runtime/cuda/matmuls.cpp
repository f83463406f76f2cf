#include "runtime/cuda/matmuls.h"

#include <algorithm>
#include <bit>

#include "base/dtypes.h"
#include "base/errors.h"
#include "runtime/cuda/algorithm.h"

namespace jit::runtime::cuda {
namespace {

constexpr std::size_t kMaxAlgorithms = 1024;
// Some of the library's kernels count batches along an axis of the grid that ends at 65,535.
constexpr std::int64_t kMaxBatch = 65535;

/// In few classes, so that slices at many offsets share few algorithms.
std::uint32_t alignment_of(CUdeviceptr address) {
  constexpr std::uint32_t full = 256;
  constexpr std::uint32_t widest_access = 16;
  return address % full == 0 ? full : 1U << std::countr_zero(address | widest_access);
}

/// A row-major matrix is the column-major transpose of itself, so `c = a b` becomes `c' = b' a'`.
/// The stride of an axis of length 1 means nothing.
Gemm::Matrix transpose_of(const Matmul<std::int64_t>::Operand& x, std::int64_t rows,
                          std::int64_t columns) {
  const std::int64_t batch_stride = x.batch_strides.empty() ? 0 : x.batch_strides[0];
  if ((columns == 1 || x.column_stride == 1) && (rows == 1 || x.row_stride >= columns))
    return {false, rows == 1 ? columns : x.row_stride, batch_stride};
  if ((rows == 1 || x.row_stride == 1) && (columns == 1 || x.column_stride >= rows))
    return {true, columns == 1 ? rows : x.column_stride, batch_stride};
  bug("cuBLASLt cannot read {} x {} with strides {} and {}", rows, columns, x.row_stride,
      x.column_stride);
}

}  // namespace

std::size_t Matmuls::Prepared::workspace_bytes() const {
  std::size_t bytes = 0;
  for (const Call& call : calls) bytes = std::max(bytes, call.algorithm->workspace_bytes());
  return bytes;
}

Matmuls::Matmuls(const Context& context, int architecture)
    // What NVIDIA recommends. A step takes only what its algorithms need.
    : context_(context), max_workspace_bytes_(std::uint64_t{architecture >= 90 ? 32U : 4U} << 20) {}

void Matmuls::start() {
  const std::lock_guard lock(mutex_);
  if (handle_ != nullptr) return;
  const Activation active(context_);
  cublasLtHandle_t created = nullptr;
  check(cublaslt().cublasLtCreate(&created), "start cuBLASLt");
  handle_ = created;
}

std::shared_ptr<Algorithm> Matmuls::find(const Gemm& gemm, const Gemm::Addresses& addresses) {
  const std::lock_guard lock(mutex_);
  auto found = algorithms_.find(gemm);
  if (found == algorithms_.end()) {
    if (algorithms_.size() >= kMaxAlgorithms) {
      algorithms_.erase(std::ranges::min_element(
          algorithms_, {}, [](const auto& entry) { return entry.second.last_use; }));
    }
    const Activation active(context_);
    auto algorithm = std::make_shared<Algorithm>(handle_, gemm);
    if (!algorithm->choose(addresses, max_workspace_bytes_)) algorithm = nullptr;
    found = algorithms_.emplace(gemm, Entry{std::move(algorithm), 0}).first;
  }
  found->second.last_use = ++clock_;
  return found->second.algorithm;
}

std::vector<Matmuls::Prepared::Call> Matmuls::split(Gemm gemm, Gemm::Addresses addresses,
                                                    std::int64_t batch) {
  std::vector<Prepared::Call> calls;
  for (; batch > 0; batch -= gemm.batch) {
    // A multiple of 256 keeps the next part as well aligned as this one.
    gemm.batch = static_cast<std::int32_t>(batch <= kMaxBatch ? batch : kMaxBatch / 256 * 256);
    gemm.a.alignment = alignment_of(addresses.a);
    gemm.b.alignment = alignment_of(addresses.b);
    gemm.d_alignment = alignment_of(addresses.d | addresses.bias);
    calls.push_back({find(gemm, addresses), addresses});
    if (calls.back().algorithm == nullptr) return {};
    const std::uint64_t step = gemm.batch * itemsize(gemm.dtype);
    addresses.a += step * gemm.a.batch_stride;
    addresses.b += step * gemm.b.batch_stride;
    addresses.d += step * gemm.rows * gemm.columns;
  }
  return calls;
}

Matmuls::Prepared Matmuls::prepare(const Binding::Launch& launch,
                                   std::span<const std::uint64_t> buffers, bool tf32) {
  const Matmul<std::int64_t>& matmul = launch.matmul.value();
  if (matmul.k == 0) return {};
  const auto address = [&](int buffer, std::int64_t offset) -> CUdeviceptr {
    return buffers[buffer] + offset * itemsize(matmul.dtype);
  };
  const std::int64_t batch = matmul.batch.empty() ? 1 : matmul.batch[0];
  const Gemm plain{.dtype = matmul.dtype,
                   .tf32 = tf32 && matmul.dtype == float32,
                   .rows = matmul.n,
                   .columns = matmul.m,
                   .depth = matmul.k,
                   .a = transpose_of(matmul.b, matmul.k, matmul.n),
                   .b = transpose_of(matmul.a, matmul.m, matmul.k)};
  const CUdeviceptr a = address(matmul.b.buffer, matmul.b.offset);
  const CUdeviceptr b = address(matmul.a.buffer, matmul.a.offset);
  const CUdeviceptr d = buffers[matmul.c];

  if (const auto& epilogue = matmul.simple_epilogue) {
    Gemm fused = plain;
    fused.has_bias = epilogue->bias >= 0;
    fused.has_relu = epilogue->relu;
    const CUdeviceptr bias = fused.has_bias ? address(epilogue->bias, epilogue->bias_offset) : 0;
    if (auto calls = split(fused, {a, b, d, bias}, batch); !calls.empty())
      return {std::move(calls), true};
  }
  if (auto calls = split(plain, {a, b, d}, batch); !calls.empty()) return {std::move(calls)};
  fail("cuBLASLt has no algorithm for {0}[{1}, {2}] times {0}[{2}, {3}] on this GPU", matmul.dtype,
       matmul.m, matmul.k, matmul.n);
}

void Matmuls::launch(const Prepared& prepared, void* workspace, CUstream stream) {
  const std::lock_guard lock(mutex_);
  for (const auto& [algorithm, addresses] : prepared.calls)
    algorithm->launch(addresses, workspace, stream);
}

}  // namespace jit::runtime::cuda
