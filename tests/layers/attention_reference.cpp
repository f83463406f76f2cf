#include "layers/attention_reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace jit::test {
namespace {

Real masked(const AttentionCase& given, Real score, Ints at) {
  if (given.causal && at[3] > at[2]) return -INFINITY;
  if (!given.mask) return score;
  for (int axis = 0; axis < 4; ++axis) at[axis] %= given.mask->shape[axis];
  if (given.mask->dtype != bool_) return score + given.mask->at(at);
  return given.mask->at(at) != 0 ? score : -INFINITY;
}

/// The keys or the values that a query meets, one after another.
const Real* matrix_for(const Array& x, const Array& q, const Ints& at) {
  const std::int64_t head = at[1] / (q.shape[1] / x.shape[1]);
  return x.values.data() + (at[0] % x.shape[0] * x.shape[1] + head) * x.shape[2] * x.shape[3];
}

}  // namespace

Array reference_attention(const AttentionCase& given) {
  const auto& [q, k, v, mask, causal, scale] = given;
  const std::int64_t depth = q.shape[3];
  const std::int64_t width = v.shape[3];
  Array result{q.dtype, {q.shape[0], q.shape[1], q.shape[2], width}};
  const Real* query = q.values.data();
  for_each_position({q.shape[0], q.shape[1], q.shape[2]}, [&](const Ints& at) {
    Reals scores(k.shape[2]);
    Real most = -INFINITY;
    for (std::int64_t key = 0; key < k.shape[2]; ++key) {
      const Real dot =
          std::inner_product(query, query + depth, matrix_for(k, q, at) + key * depth, Real(0));
      const Real scaled = scale ? dot * *scale : dot / std::sqrt(Real(depth));
      scores[key] = masked(given, scaled, {at[0], at[1], at[2], key});
      most = std::max(most, scores[key]);
    }
    Reals mixed(width);
    Real total = 0;
    for (std::int64_t key = 0; key < k.shape[2] && most > -INFINITY; ++key) {
      const Real weight = std::exp(scores[key] - most);
      total += weight;
      const Real* value = matrix_for(v, q, at) + key * width;
      for (Real& each : mixed) each += weight * *value++;
    }
    for (const Real each : mixed) result.values.push_back(total == 0 ? 0 : each / total);
    query += depth;
  });
  return result;
}

}  // namespace jit::test
