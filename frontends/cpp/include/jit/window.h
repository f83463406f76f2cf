#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include <jit/axes.h>

// How a window moves over the spatial axes of [batch, channels, spatial axes...].

namespace jit::nn {

/// One integer for all the spatial axes, or one for each: `2` or `{2, 1}`.
struct PerAxis {
  template <std::convertible_to<Axis> T>
  PerAxis(const T& all) : values{Axis(all).value} {}
  PerAxis(std::initializer_list<std::int64_t> each) : values(each) {}
  PerAxis(std::vector<std::int64_t> each) : values(std::move(each)) {}

  std::vector<std::int64_t> values;
};

/// What is added around the input: `1` on all sides, `{1, 2}` on both sides of each axis, or
/// `{{0, 1}, {2, 3}}` before and after each.
struct Padding {
  struct Sides {
    template <std::convertible_to<Axis> T>
    Sides(const T& both) : before(Axis(both).value), after(before) {}
    Sides(std::int64_t before, std::int64_t after) : before(before), after(after) {}

    std::int64_t before;
    std::int64_t after;
  };

  template <std::convertible_to<Axis> T>
  Padding(const T& all) : sides{Sides(all)} {}
  Padding(std::initializer_list<Sides> each) : sides(each) {}
  Padding(std::vector<Sides> each) : sides(std::move(each)) {}
  /// "valid" adds nothing. "same" adds enough for `ceil(size / stride)` results, and an odd one
  /// goes after; with "same_lower" it goes before.
  template <std::convertible_to<std::string> T>
  Padding(const T& rule) : rule(rule) {}

  std::vector<Sides> sides{};
  std::string rule{};
};

}  // namespace jit::nn
