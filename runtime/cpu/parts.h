#pragma once

#include <algorithm>
#include <cstdint>

// Cutting work into parts.

namespace jit::runtime::cpu {

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return divide_up(a, b) * b; }
constexpr std::int64_t round_down(std::int64_t a, std::int64_t b) { return a - a % b; }

struct Span {
  std::int64_t size() const { return end - begin; }

  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// One of `parts` nearly equal parts of `size`, cut at multiples of `unit`.
inline Span part_of(std::int64_t size, std::int64_t unit, std::int64_t part, std::int64_t parts) {
  if (parts == 1) return {0, size};
  const std::int64_t units = divide_up(size, unit);
  return {units * part / parts * unit, std::min(units * (part + 1) / parts * unit, size)};
}

}  // namespace jit::runtime::cpu
