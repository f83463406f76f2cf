#include "gpu_kit/probes/matmul.h"

#include <stdexcept>

#include <fmt/format.h>

#include "runtime/os/os.h"

namespace kit {
namespace {

// The bits of cublasLtEpilogue_t that ask for each buffer.
constexpr unsigned kUsesAuxiliary = CUBLASLT_EPILOGUE_RELU_AUX ^ CUBLASLT_EPILOGUE_RELU;
constexpr unsigned kUsesBias = CUBLASLT_EPILOGUE_BIAS | CUBLASLT_EPILOGUE_BGRADA |
                               CUBLASLT_EPILOGUE_BGRADB |
                               (CUBLASLT_EPILOGUE_DRELU_BGRAD ^ CUBLASLT_EPILOGUE_DRELU);

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

}  // namespace

/// Each attribute is passed in the type that cublasLt.h states for it.
struct CublasLt::Descriptors {
  Descriptors(const CublasLt& library, const Matmul& matmul)
      : lt(library),
        a(layout(matmul, matmul.n, matmul.k, matmul.transpose_a)),
        b(layout(matmul, matmul.k, matmul.m, matmul.transpose_b)),
        d(layout(matmul, matmul.n, matmul.m, false)) {
    lt.check(
        lt.cublasLtMatmulDescCreate(&operation, matmul.precision.compute, matmul.precision.scale));
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, matmul.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, matmul.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, matmul.epilogue);
    // The heuristic reads the alignment off these pointers.
    if ((matmul.epilogue & kUsesBias) != 0) {
      set<void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, pointer(matmul.bias));
    }
    if ((matmul.epilogue & kUsesAuxiliary) != 0) {
      set<void*>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, pointer(matmul.auxiliary));
      set<std::int64_t>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, (matmul.n + 127) / 128 * 128);
    }
    lt.check(lt.cublasLtMatmulPreferenceCreate(&preference));
    lt.check(lt.cublasLtMatmulPreferenceSetAttribute(preference,
                                                     CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                     &lt.workspace_bytes_, sizeof(std::uint64_t)));
  }

  ~Descriptors() {
    lt.cublasLtMatmulPreferenceDestroy(preference);
    lt.cublasLtMatmulDescDestroy(operation);
    for (cublasLtMatrixLayout_t each : {a, b, d}) lt.cublasLtMatrixLayoutDestroy(each);
  }

  Descriptors(const Descriptors&) = delete;
  Descriptors& operator=(const Descriptors&) = delete;

  /// A layout describes the matrix as it is stored, before any transposition.
  cublasLtMatrixLayout_t layout(const Matmul& matmul, std::int64_t rows, std::int64_t columns,
                                bool transposed) const {
    if (transposed) std::swap(rows, columns);
    const std::int32_t order = matmul.order;
    cublasLtMatrixLayout_t result = nullptr;
    lt.check(lt.cublasLtMatrixLayoutCreate(&result, matmul.precision.data, rows, columns,
                                           order == CUBLASLT_ORDER_COL ? rows : columns));
    lt.check(lt.cublasLtMatrixLayoutSetAttribute(result, CUBLASLT_MATRIX_LAYOUT_ORDER, &order,
                                                 sizeof order));
    return result;
  }

  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value,
           std::source_location where = std::source_location::current()) const {
    const void* bytes = static_cast<const void*>(&value);
    lt.check(lt.cublasLtMatmulDescSetAttribute(operation, attribute, bytes, sizeof(T)), where);
  }

  const CublasLt& lt;
  cublasLtMatrixLayout_t a;
  cublasLtMatrixLayout_t b;
  cublasLtMatrixLayout_t d;
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
};

CublasLt::CublasLt(Gpu& gpu)
    : gpu_(gpu),
      workspace_bytes_((gpu.architecture() >= 90 ? 32 : 4) << 20),
      workspace_(gpu.zeros(workspace_bytes_)) {
  const auto library = jit::os::Library::open_from_toolkit("libcublasLt.so.13", "FUSEJIT_CUBLASLT");
  const auto load = [&]<class Pointer>(const char* name, Pointer& function) {
    function = library.find<Pointer>(name);
    if (function == nullptr) throw std::runtime_error(fmt::format("cuBLASLt lacks {}", name));
  };
#define KIT_LOAD(name) load(#name, name);
  KIT_CUBLASLT_FUNCTIONS(KIT_LOAD)
#undef KIT_LOAD
  check(cublasLtCreate(&handle_));
}

std::string CublasLt::attempt(const Matmul& matmul, bool should_run) const {
  const Descriptors of(*this, matmul);
  cublasLtMatmulHeuristicResult_t best{};
  int count = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_, of.operation, of.a, of.b, of.d, of.d, of.preference, 1, &best, &count);
  if (status != CUBLAS_STATUS_SUCCESS) return cublasLtGetStatusName(status);
  if (count == 0) return "no result";
  if (best.state != CUBLAS_STATUS_SUCCESS) return cublasLtGetStatusName(best.state);

  if (should_run) {
    const float alpha = 1;
    const float beta = 0;
    check(cublasLtMatmul(handle_, of.operation, &alpha, pointer(matmul.a), of.a, pointer(matmul.b),
                         of.b, &beta, pointer(matmul.d), of.d, pointer(matmul.d), of.d, &best.algo,
                         pointer(workspace_), workspace_bytes_, nullptr));
    gpu_.wait();
  }
  return kFound;
}

void CublasLt::check(cublasStatus_t status, std::source_location where) const {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(
      fmt::format("{}:{}: {}", where.file_name(), where.line(), cublasLtGetStatusName(status)));
}

}  // namespace kit
