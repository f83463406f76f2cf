// Matrices of small whole numbers, whose products are exact in every float type.
#pragma once

#include <random>
#include <vector>

#include <jit/jit.h>

namespace jit::test {

/// -1, 0, 1 or 2 at random.
inline std::vector<float> small_numbers(std::size_t count) {
  static std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): failures must repeat
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 4) - 1;
  return values;
}

inline Tensor small_matrix(const Shape& shape, DType dtype = float32) {
  std::size_t count = 1;
  for (const Dim& size : shape) count *= size.value();
  return tensor(small_numbers(count), shape, Device::cpu()).astype(dtype).to(Device::cuda());
}

/// `a @ b`, with `bias` added to each row if there is one. A batch of one matrix is broadcast.
inline std::vector<float> product_of(const Tensor& a, const Tensor& b,
                                     const std::vector<float>& bias = {}) {
  const std::vector<float> x = a.to_vector<float>();
  const std::vector<float> w = b.to_vector<float>();
  const std::int64_t m = a.shape()[a.ndim() - 2].value();
  const std::int64_t k = a.shape().back().value();
  const std::int64_t n = b.shape().back().value();
  std::vector<float> sums;
  for (std::size_t batch = 0; batch < std::max(x.size() / (m * k), w.size() / (k * n)); ++batch) {
    const float* left = &x[batch * m * k % x.size()];
    const float* right = &w[batch * k * n % w.size()];
    for (std::int64_t i = 0; i < m * n; ++i) {
      float& sum = sums.emplace_back(bias.empty() ? 0 : bias[i % n]);
      for (std::int64_t j = 0; j < k; ++j) sum += left[i / n * k + j] * right[j * n + i % n];
    }
  }
  return sums;
}

inline auto dense_layer(const Options& options = {}) {
  return trace([](Tensor x, Tensor w, Tensor bias) { return matmul(x, w) + bias; }, options);
}

}  // namespace jit::test
