// What cuBLASLt offers on this device, and what its activations compute.

#include <bit>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "gpu_kit/probes/matmul.h"
#include "gpu_kit/probes/probes.h"

namespace kit {
namespace {

constexpr Precision kF32{"f32", CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F};
constexpr Precision kTf32{"tf32", CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F};
constexpr Precision kF16{"f16", CUDA_R_16F, CUBLAS_COMPUTE_32F, CUDA_R_32F};
constexpr Precision kBf16{"bf16", CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUDA_R_32F};
constexpr Precision kF64{"f64", CUDA_R_64F, CUBLAS_COMPUTE_64F, CUDA_R_64F};

#define KIT_EPILOGUE(name) {#name, CUBLASLT_EPILOGUE_##name}
constexpr std::pair<const char*, cublasLtEpilogue_t> kEpilogues[] = {
    KIT_EPILOGUE(DEFAULT),   KIT_EPILOGUE(BIAS),        KIT_EPILOGUE(RELU),
    KIT_EPILOGUE(RELU_BIAS), KIT_EPILOGUE(RELU_AUX),    KIT_EPILOGUE(RELU_AUX_BIAS),
    KIT_EPILOGUE(DRELU),     KIT_EPILOGUE(DRELU_BGRAD), KIT_EPILOGUE(GELU),
    KIT_EPILOGUE(GELU_BIAS), KIT_EPILOGUE(GELU_AUX),    KIT_EPILOGUE(GELU_AUX_BIAS),
    KIT_EPILOGUE(DGELU),     KIT_EPILOGUE(DGELU_BGRAD), KIT_EPILOGUE(BGRADA),
    KIT_EPILOGUE(BGRADB),
};
#undef KIT_EPILOGUE

/// The epilogues, grouped by the heuristic's answer.
Json survey(const CublasLt& lt, Matmul matmul) {
  Json answers;
  for (const auto& [name, epilogue] : kEpilogues) {
    matmul.epilogue = epilogue;
    answers[lt.ask(matmul)].push_back(name);
  }
  return answers;
}

// Each activation is given one value a row: X holds it in its first column and W has ones in its
// first row, so every element of Y's row is that value, exactly, before the epilogue.
constexpr int kRows = 256;
constexpr int kColumns = 128;
constexpr int kDepth = 64;

/// For bf16 it cuts off the low bits, which is exact for NaN, infinities and small whole numbers.
std::uint16_t encode(float value, cudaDataType type) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (type == CUDA_R_16BF) return bits >> 16;
  return __half_raw(__float2half(value)).x;
}

float decode(std::uint16_t bits, cudaDataType type) {
  if (type == CUDA_R_16BF) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  return __half2float(__half_raw{bits});
}

CUdeviceptr upload_as(Gpu& gpu, cudaDataType type, const std::vector<float>& values) {
  if (type == CUDA_R_32F) return gpu.upload(values);
  std::vector<std::uint16_t> halves(values.size());
  std::ranges::transform(values, halves.begin(), [&](float x) { return encode(x, type); });
  return gpu.upload(halves);
}

std::vector<float> download_as(const Gpu& gpu, cudaDataType type, CUdeviceptr data, int count) {
  if (type == CUDA_R_32F) return gpu.download<float>(data, count);
  std::vector<float> values(count);
  std::ranges::transform(gpu.download<std::uint16_t>(data, count), values.begin(),
                         [&](std::uint16_t bits) { return decode(bits, type); });
  return values;
}

/// Replaces each of `values` with what the epilogue makes of it, if the answer is kFound.
std::string apply(Gpu& gpu, const CublasLt& lt, Precision precision, cublasLtEpilogue_t epilogue,
                  std::vector<float>& values) {
  std::vector<float> w(kDepth * kColumns);
  std::fill_n(w.begin(), kColumns, 1.0F);
  std::vector<float> x(kRows * kDepth);
  for (std::size_t row = 0; row < values.size(); ++row) x.at(row * kDepth) = values[row];
  const Matmul matmul{.precision = precision,
                      .epilogue = epilogue,
                      .m = kRows,
                      .n = kColumns,
                      .k = kDepth,
                      .a = upload_as(gpu, precision.data, w),
                      .b = upload_as(gpu, precision.data, x),
                      .d = gpu.zeros(sizeof(float) * kRows * kColumns),
                      .bias = gpu.zeros(sizeof(float) * kColumns),
                      .auxiliary = gpu.zeros(sizeof(float) * kRows * kColumns)};
  std::string answer = lt.run(matmul);
  if (answer != CublasLt::kFound) return answer;
  const std::vector<float> y = download_as(gpu, precision.data, matmul.d, kRows * kColumns);
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = y[row * kColumns + 1];
  return answer;
}

/// Without an epilogue the values must come back, or the findings would be about this probe.
void check_plain(Gpu& gpu, const CublasLt& lt, Precision precision, std::vector<float> values) {
  const std::string before = fmt::format("{}", fmt::join(values, " "));
  const std::string answer = apply(gpu, lt, precision, CUBLASLT_EPILOGUE_DEFAULT, values);
  for (float& value : values) value = std::isnan(value) ? NAN : value;  // whatever its sign
  const std::string after = fmt::format("{}", fmt::join(values, " "));
  if (answer == CublasLt::kFound && before == after) return;
  throw std::runtime_error(fmt::format("a plain {} matmul ({}) turns {} into {}", precision.name,
                                       answer, before, after));
}

double gelu_erf(double x) { return 0.5 * x * (1 + std::erf(x / std::numbers::sqrt2)); }

double gelu_tanh(double x) {
  return 0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

}  // namespace

Json cublaslt_algorithms(Gpu& gpu) {
  const CublasLt lt(gpu);
  const CUdeviceptr aligned = gpu.zeros(256);  // only asked about, so never read
  Json findings{{"version", lt.version()}};
  for (const Precision& precision : {kF32, kTf32, kF16, kBf16, kF64}) {
    const auto variant = [&](const char* name, void (*change)(Matmul&)) {
      Matmul matmul{.precision = precision, .m = 1024, .n = 1536, .k = 384};
      matmul.bias = matmul.auxiliary = aligned;
      change(matmul);
      findings[precision.name][name] = survey(lt, matmul);
    };
    variant("plain", [](Matmul&) {});
    variant("w_transposed", [](Matmul& matmul) { matmul.transpose_a = true; });
    variant("x_transposed", [](Matmul& matmul) { matmul.transpose_b = true; });
    variant("row_major", [](Matmul& matmul) { matmul.order = CUBLASLT_ORDER_ROW; });
    variant("odd_sizes", [](Matmul& matmul) {
      matmul.m = 63;
      matmul.n = 501;
      matmul.k = 77;
    });
  }
  if (!findings["f32"]["plain"].contains(CublasLt::kFound)) {
    throw std::runtime_error("no algorithm even for plain f32: " + findings["f32"].dump());
  }
  return findings;
}

Json cublaslt_relu(Gpu& gpu) {
  const CublasLt lt(gpu);
  const std::vector<float> inputs{NAN, INFINITY, -INFINITY, -2, 3};
  Json findings;
  for (const Precision& precision : {kF32, kTf32, kF16, kBf16}) {
    if (precision.data == CUDA_R_16BF && gpu.architecture() < 80) {
      findings[precision.name] = "needs sm_80";
      continue;
    }
    check_plain(gpu, lt, precision, {NAN, -2, 3});
    for (const auto& [name, epilogue] : kEpilogues) {
      if ((epilogue & CUBLASLT_EPILOGUE_RELU) == 0) continue;
      std::vector<float> outputs = inputs;
      const std::string answer = apply(gpu, lt, precision, epilogue, outputs);
      Json& finding = findings[precision.name][name] = {{"algorithm", answer}};
      if (answer != CublasLt::kFound) continue;
      finding["keeps_nan"] = std::isnan(outputs[0]);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        finding["values"][fmt::format("{}", inputs[i])] = fmt::format("{}", outputs[i]);
      }
    }
  }
  return findings;
}

Json cublaslt_gelu(Gpu& gpu) {
  const CublasLt lt(gpu);
  // The forms differ by up to 4.7e-4, near 2.7, which only an f32 result can show. These values
  // are exact in TF32 too.
  std::vector<float> inputs(kRows);
  for (int i = 0; i < kRows; ++i) inputs[i] = float(2 * i + 1 - kRows) / 64;
  Json findings;
  for (const Precision& precision : {kF32, kTf32}) {
    check_plain(gpu, lt, precision, inputs);
    for (const auto& [name, epilogue] : kEpilogues) {
      if ((epilogue & CUBLASLT_EPILOGUE_GELU) == 0) continue;
      std::vector<float> outputs = inputs;
      const std::string answer = apply(gpu, lt, precision, epilogue, outputs);
      Json& finding = findings[precision.name][name] = {{"algorithm", answer}};
      if (answer != CublasLt::kFound) continue;
      const auto distance_from = [&](double (*form)(double)) {
        double largest = 0;
        for (int i = 0; i < kRows; ++i) {
          const double distance = std::fabs(outputs[i] - form(inputs[i]));
          largest = std::max(largest, std::isnan(distance) ? HUGE_VAL : distance);
        }
        return largest;
      };
      const double from_erf = distance_from(gelu_erf);
      const double from_tanh = distance_from(gelu_tanh);
      finding["max_distance"] = {{"erf", from_erf}, {"tanh", from_tanh}};
      finding["form"] = 4 * from_erf < from_tanh   ? "erf"
                        : 4 * from_tanh < from_erf ? "tanh"
                                                   : "neither";
    }
  }
  return findings;
}

}  // namespace kit
