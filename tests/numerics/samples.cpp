#include "numerics/samples.h"

#include <cmath>
#include <map>
#include <set>

#include "support/support.h"

namespace jit::test {
namespace {

Reals find_notable_values(DType dtype) {
  if (is_float(dtype)) return {0, -0.0, 1, -1, 2, 3, 0.5, kInf, -kInf, kNan};
  return distinct_in(dtype, {0, 1, -1, 2, 3, static_cast<Real>(width_of(dtype)), -kInf, kInf});
}

Reals find_edge_values(DType dtype) {
  Reals magnitudes{2, 3, 7, highest(dtype)};
  if (is_float(dtype)) {
    const Real tiny = ulp(0, dtype);
    const Real whole = std::ldexp(Real{1}, precision_of(dtype) - 1);  // from here on, no fractions
    magnitudes.insert(magnitudes.end(), {tiny, tiny * whole, 0.1, next_toward(0.5, 0, dtype), 0.5,
                                         1.5, 2.5, 100, next_toward(1, 2, dtype), whole - 0.5,
                                         whole + 1, std::sqrt(highest(dtype)) * 2});
  } else {
    const Real width = width_of(dtype);
    magnitudes.insert(magnitudes.end(), {10, width - 1, width, width + 1, 256, highest(dtype) / 2,
                                         highest(dtype) / 2 + 1, highest(dtype) - 1});
  }
  Reals values = notable_values(dtype);
  for (const Real magnitude : magnitudes) values.insert(values.end(), {magnitude, -magnitude});
  return distinct_in(dtype, values);
}

std::map<DType, Reals> for_all_dtypes(Reals (*find)(DType)) {
  std::map<DType, Reals> table;
  for (const DType dtype : kDTypes) table[dtype] = find(dtype);
  return table;
}

}  // namespace

std::vector<DType> dtypes_to_test() {
  if (exhaustive()) return {kDTypes.begin(), kDTypes.end()};
  if (on_cuda()) return {int8, uint32, float16, float32, float64};  // NVRTC is slower
  return {bool_, int8, int32, uint8, float16, float32, float64};
}

std::vector<DType> float_dtypes_to_test() {
  if (on_cuda() && !exhaustive()) return {float16, float32};
  return {kFloatDTypes.begin(), kFloatDTypes.end()};
}

const Reals& notable_values(DType dtype) {
  static const auto table = for_all_dtypes(find_notable_values);
  return table.at(dtype);
}

const Reals& edge_values(DType dtype) {
  static const auto table = for_all_dtypes(find_edge_values);
  return table.at(dtype);
}

Real random_value(Random& random, DType dtype) {
  if (dtype == bool_) return random.one_in(2);
  if (random.one_in(6)) return random.pick(edge_values(dtype));
  if (random.one_in(10)) return decode(random.bits(), dtype);
  return is_float(dtype) ? round_to(random.uniform(-2, 4), dtype)
                         : wrap(random.between(-6, 12), dtype);
}

Real whole_value(Random& random, DType dtype) {
  if (dtype == bool_) return random.one_in(2);
  return random.between(lowest(dtype) < 0 ? -3 : 0, 4);
}

Real moderate_value(Random& random, DType dtype) {
  return is_float(dtype) ? round_to(random.uniform(-2, 3), dtype) : random_value(random, dtype);
}

Array random_array(Random& random, DType dtype, const Ints& shape, Sampler sampler) {
  return tabulate(dtype, shape, [&](const Ints&) { return sampler(random, dtype); });
}

Arrays combinations(DType dtype, const Reals& values, int arity) {
  Arrays arrays(arity, vector_of(dtype, values));
  for (int i = 0; i < arity; ++i) arrays[i].shape.resize(arity - i, 1);
  return arrays;
}

Reals distinct_in(DType dtype, const Reals& values) {
  Reals distinct;
  std::set<std::uint64_t> seen;
  for (const Real value : values) {
    const Real fitted = is_float(dtype) ? round_to(value, dtype) : cast(value, float64, dtype);
    if (seen.insert(encode(fitted, dtype)).second) distinct.push_back(fitted);
  }
  return distinct;
}

}  // namespace jit::test
