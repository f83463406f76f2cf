#include "runtime/cpu/matmul/zero_columns.h"

#include <cmath>
#include <limits>
#include <span>

namespace jit::runtime::cpu {
namespace {

constexpr std::int64_t kColumnsAtOnce = 32;

template <class T>
std::span<const T> part_of_row(Source x, std::int64_t row, std::int64_t first, std::int64_t count) {
  return {reinterpret_cast<const T*>(x.from(row, first).data), static_cast<std::size_t>(count)};
}

/// It does not stop early, and so can use vectors.
template <class T, class Predicate>
bool holds_for_all(std::span<const T> values, const Predicate& predicate) {
  int failures = 0;
  for (const T value : values) failures |= predicate(value) ? 0 : 1;
  return failures == 0;
}

template <class T>
std::int64_t columns_in_use(Source x, std::int64_t rows, std::int64_t columns) {
  std::int64_t used = 1;
  // Under a causal mask the last row is the longest.
  for (std::int64_t row = rows; row-- > 0 && used + kColumnsAtOnce <= columns;) {
    const auto is_zero_before = [&](std::int64_t end) {
      return holds_for_all(part_of_row<T>(x, row, end - kColumnsAtOnce, kColumnsAtOnce),
                           [](T value) { return value == 0; });
    };
    std::int64_t end = columns;
    while (end - kColumnsAtOnce >= used && is_zero_before(end)) end -= kColumnsAtOnce;
    used = end;
  }
  return used + kColumnsAtOnce <= columns ? used : columns;
}

template <class T>
bool is_finite(Source x, std::int64_t rows, std::int64_t columns) {
  const auto is_in_range = [](T value) { return std::abs(value) <= std::numeric_limits<T>::max(); };
  for (std::int64_t row = 0; row < rows; ++row) {
    if (!holds_for_all(part_of_row<T>(x, row, 0, columns), is_in_range)) return false;
  }
  return true;
}

bool can_test(Source x, DType dtype) {
  return !is_half(dtype) && x.column_stride == static_cast<std::int64_t>(itemsize(dtype));
}

}  // namespace

std::int64_t columns_in_use(Source x, DType dtype, std::int64_t rows, std::int64_t columns) {
  if (!can_test(x, dtype)) return columns;
  return dtype == float64 ? columns_in_use<double>(x, rows, columns)
                          : columns_in_use<float>(x, rows, columns);
}

bool is_known_finite(Source x, DType dtype, std::int64_t rows, std::int64_t columns) {
  return can_test(x, dtype) &&
         (dtype == float64 ? is_finite<double> : is_finite<float>)(x, rows, columns);
}

}  // namespace jit::runtime::cpu
