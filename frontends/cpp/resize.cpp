#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <jit/resize.h>

#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/resampling.h"

namespace jit::nn {

using namespace detail;

namespace {

constexpr int kFirstSpatialAxis = 2;
// A symbolic size stays so under a scale that is a multiple of one in this many.
constexpr std::int64_t kScaleDenominator = 1024;
constexpr double kLargestSize = 0x1p52;

template <class List>
List one_each(std::string_view name, List given, std::size_t rank) {
  if (given.size() == 1) given.resize(rank, given.front());
  if (given.size() != rank)
    fail("{} needs one value, or one for each of {} spatial axes, got {}", name, rank,
         given.size());
  return given;
}

Size scaled(const Size& size, double scale) {
  if (!(scale > 0 && scale < kLargestSize))
    fail("scale must be above 0 and below {}, got {}", kLargestSize, scale);
  const double numerator = scale * kScaleDenominator;
  if (numerator == std::floor(numerator))
    return floor_div(size * static_cast<std::int64_t>(numerator), kScaleDenominator);
  const double result = static_cast<double>(dim_of(size, op_line()).value(op_line())) * scale;
  if (result >= kLargestSize) fail("scale {} makes an axis of {} elements", scale, result);
  return static_cast<std::int64_t>(result);
}

/// With PyTorch's other names for "linear" replaced.
ResizeOptions checked(ResizeOptions options, int rank) {
  auto& [size, scale, mode, align_corners] = options;
  if (mode == "bilinear" || mode == "trilinear") {
    if (const int wanted = mode == "bilinear" ? 2 : 3; wanted != rank)
      fail(R"(the mode "{}" needs {} spatial axes, got {})", mode, wanted, rank);
    mode = "linear";
  }
  if (mode != "nearest" && mode != "nearest-exact" && mode != "linear")
    fail(R"(mode must be "nearest", "nearest-exact" or "linear", got "{}")", mode);
  if (align_corners && mode != "linear")
    fail(R"(align_corners is only for the mode "linear", got "{}")", mode);
  if (size.empty() == scale.empty())
    fail("needs either a size or a scale, got {}", size.empty() ? "neither" : "both");
  return options;
}

/// By how much the axis grows, if that is known to be a whole number. Otherwise 0.
std::int64_t whole_factor(const Size& from, const Size& to, std::optional<double> scale) {
  if (scale) return *scale == std::floor(*scale) ? static_cast<std::int64_t>(*scale) : 0;
  if (from.constant() && to.constant())
    return *to.constant() % *from.constant() == 0 ? *to.constant() / *from.constant() : 0;
  const auto [factor, rest] = long_division(to, from);
  return rest == 0 ? factor.constant().value_or(0) : 0;
}

/// `step` is the distance between two results, in elements of `x`, if a scale has given it. Places
/// are computed in f32 for narrower types, as PyTorch does, so that "nearest" picks as it does.
Tensor resampled(const Tensor& x, int axis, const Size& length, const std::optional<Tensor>& step,
                 const ResizeOptions& options) {
  const DType dtype = x.dtype() == float64 && options.mode == "linear" ? float64 : float32;
  const auto number = [&](const Size& size) {
    return Tensor(dim_of(size, op_line())).astype(dtype);
  };
  const Size size = shape_of(x)[axis];
  const Tensor index = iota(Size::index(0), {length}).astype(dtype);
  if (options.align_corners)
    return sample_between(x, axis, index * (number(size - 1) / number(max(length - 1, 1))));

  const Tensor ratio = step ? step->astype(dtype) : number(size) / number(length);
  if (options.mode == "linear") {
    // PyTorch leaves an axis alone if a scale is too near 1 to change its size.
    const Tensor spacing = step ? where(number(size) == number(length), 1, ratio) : ratio;
    return sample_between(x, axis, (index + 0.5) * spacing - 0.5);
  }
  return sample_at(x, axis, floor((index + (options.mode == "nearest" ? 0.0 : 0.5)) * ratio));
}

}  // namespace

Tensor resize(const Operand& x, const ResizeOptions& options) {
  return as_op("resize", x, [&](const Tensor& source, const Sizes& shape) {
    if (shape.size() < 3 || shape.size() > 5)
      fail("x must be [batch, channels, 1 to 3 spatial axes], got shape {}", describe(shape));
    const Sizes from(shape.begin() + kFirstSpatialAxis, shape.end());
    const int rank = static_cast<int>(from.size());
    const ResizeOptions how = checked(options, rank);
    const bool is_by_scale = how.size.empty();
    const auto scales = is_by_scale ? one_each("scale", how.scale, rank) : how.scale;
    Sizes to(rank);
    if (is_by_scale) {
      std::ranges::transform(from, scales, to.begin(), scaled);
    } else {
      std::ranges::transform(one_each("size", how.size, rank), to.begin(), size_of);
    }

    std::vector<Tensor> operands{source};
    std::vector<std::int64_t> factors(rank);
    for (int i = 0; i < rank; ++i) {
      if (!assumptions().require(from[i] - 1, Relation::nonnegative, op_line()) ||
          !assumptions().require(to[i] - 1, Relation::nonnegative, op_line())) {
        fail("cannot make the sizes {} from {}: all must be at least 1", describe(to),
             describe(from));
      }
      const auto scale = is_by_scale ? std::optional(scales[i]) : std::nullopt;
      factors[i] = whole_factor(from[i], to[i], scale);
      if (how.mode == "linear" && factors[i] > 1) factors[i] = 0;
      if (scale) operands.emplace_back(1 / *scale);
    }

    const Op op{"resize", op_line(),
                fmt::format("{} {} {} {}", how.mode, how.align_corners, is_by_scale,
                            fmt::join(factors, " "))};
    return run_with_shapes(op, {dims_of(to)}, operands, [&](Trace& trace, auto lengths, auto in) {
      const bool blends = how.mode == "linear";
      const DType dtype = blends ? real_dtype(in[0].dtype) : in[0].dtype;
      Tensor result = Access::make(in[0]).astype(blends ? working_dtype(dtype) : dtype);
      // Lookups read from memory, so they come before the repeats, which stay a view.
      for (int i = rank; i-- > 0;) {
        if (factors[i] != 0) continue;
        const auto step = is_by_scale ? std::optional(Access::make(in[1 + i])) : std::nullopt;
        result = resampled(result, kFirstSpatialAxis + i, lengths[0][i], step, how);
      }
      for (int i = 0; i < rank; ++i) {
        if (factors[i] > 1) result = repeat(result, factors[i], kFirstSpatialAxis + i);
      }
      return trace.lift(result.astype(dtype));
    });
  });
}

}  // namespace jit::nn
