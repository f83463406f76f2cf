// Pools: a reduction over each window, which is a view.

#include <numeric>

#include <jit/pooling.h>

#include "frontends/cpp/composite.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/reduction.h"
#include "frontends/cpp/windows.h"

namespace jit::nn {

using namespace detail;

namespace {

AxisList last_axes(const Tensor& x, std::size_t count) {
  AxisList axes(count);
  std::iota(axes.begin(), axes.end(), x.ndim() - static_cast<std::int64_t>(count));
  return axes;
}

Tensor filled(Scalar value, const Sizes& shape) {
  return Access::make(Trace::current()->constant(value, shape));
}

Tensor lowest(DType dtype) { return filled(identity_of(MapKind::maximum, dtype), {}); }

/// The last `rank` sizes of `x`.
Sizes image_of(const Tensor& x, std::size_t rank) {
  check_is_image(x, rank);
  const Sizes shape = shape_of(x);
  Sizes image(shape.end() - static_cast<std::ptrdiff_t>(rank), shape.end());
  for (const Size& size : image) {
    if (!assumptions().require(size - 1, Relation::nonnegative, op_line()))
      fail("the input {} is empty", describe(image));
  }
  return image;
}

/// The maximum of `x`, which is lowest wherever `counts` is false. Its gradient leaves those out.
Tensor masked_max(const Tensor& x, const Tensor& counts, const AxisList& axes) {
  return composite("masked_max", op_line(), {x, counts}, axes,
                   [&](Operands in) { return reduce(MapKind::maximum, in[0], axes, false); });
}

/// `average` gets `x` in the dtype that it is summed in.
Tensor in_real_dtype(const Tensor& x, const std::function<Tensor(const Tensor&)>& average) {
  const DType dtype = real_dtype(x.dtype());
  return average(x.astype(working_dtype(dtype))).astype(dtype);
}

template <class Options>
Windows windows_over(const Sizes& image, const PerAxis& size, const Options& options) {
  const std::vector<std::int64_t> taps = per_axis("size", size, image.size(), 1);
  Windows windows =
      make_windows({taps.begin(), taps.end()},
                   options.stride.values.empty() ? size : options.stride, options.dilation);
  place(windows, image, options.padding, options.ceil_mode);
  for (const Window& window : windows) {
    for (const Size& side : {window.before, window.after}) {
      if ((side - window.reach()).constant().value_or(-1) >= 0)
        fail("the padding {} must be less than the window {}", side, window.reach());
    }
  }
  return windows;
}

template <class Options>
std::string spell_geometry(const PerAxis& size, const Options& options) {
  return fmt::format("{}{}{}{}{}", spell(size), spell(options.stride), spell(options.padding),
                     spell(options.dilation), options.ceil_mode);
}

Tensor pool(std::string_view name, const Operand& x, std::string parameters,
            const std::function<Tensor(const Tensor&)>& formula) {
  return run_formula({name, Access::where(x), std::move(parameters)}, {Access::tensor(x)},
                     [&](Trace&, Operands in) { return formula(in[0]); });
}

Tensor max_pool(std::string_view name, std::size_t rank, const Operand& operand,
                const PerAxis& size, const MaxPoolOptions& options) {
  return pool(name, operand, spell_geometry(size, options), [&](const Tensor& x) {
    const Windows windows = windows_over(image_of(x, rank), size, options);
    const Tensor taps = windows_of(x, windows, lowest(x.dtype()));
    const Tensor is_inside = windows_of(filled(Scalar::of(true), shape_of(x)), windows, false);
    return masked_max(taps, is_inside, last_axes(taps, rank));
  });
}

/// How many taps of each window count.
Tensor divisor(Sizes image, Windows windows, bool counts_padding, DType dtype) {
  bool is_uniform = true;
  Size taps = 1;
  for (std::size_t axis = 0; Window& window : windows) {
    Size& size = image[axis++];
    if (counts_padding)
      size = std::exchange(window.before, 0) + size + std::exchange(window.after, 0);
    is_uniform = is_uniform && window.before == 0 && window.overhang(size) == 0;
    taps = taps * window.taps;
  }
  if (is_uniform) return dim_of(taps, op_line());
  const Tensor ones = windows_of(filled(Scalar::of(1.0).cast(dtype), image), windows, 0);
  return sum(ones, last_axes(ones, image.size()));
}

Tensor avg_pool(std::string_view name, std::size_t rank, const Operand& operand,
                const PerAxis& size, const AvgPoolOptions& options) {
  const auto average = [&](const Tensor& x) {
    const Sizes image = image_of(x, rank);
    const Windows windows = windows_over(image, size, options);
    const Tensor taps = windows_of(x, windows, 0);
    return sum(taps, last_axes(taps, rank)) /
           divisor(image, windows, options.count_include_pad, x.dtype());
  };
  return pool(name, operand,
              fmt::format("{} {}", spell_geometry(size, options), options.count_include_pad),
              [&](const Tensor& x) { return in_real_dtype(x, average); });
}

/// Each spatial axis as two: the results, and the elements that each covers.
struct Bins {
  Tensor taps;
  AxisList axes{};
  /// Where bins differ in length, whether a tap belongs to its bin. It broadcasts to `taps`.
  std::optional<Tensor> counts{};
};

Bins bins_of(const Tensor& x, std::size_t rank, const PerAxis& output_size) {
  const Sizes image = image_of(x, rank);
  const std::vector<std::int64_t> results = per_axis("output_size", output_size, rank, 1);
  Bins bins{x};
  for (std::size_t i = 0; i < rank; ++i) {
    const std::int64_t axis = x.ndim() + static_cast<std::int64_t>(2 * i - rank);
    const Size& size = image[i];
    const std::int64_t count = results[i];
    const Size length = floor_div(size, count);
    bins.axes.push_back(axis + 1);
    if (assumptions().decide(size - length * count, Relation::zero, op_line())) {
      Sizes shape = shape_of(bins.taps);
      shape[axis] = length;
      shape.insert(shape.begin() + axis, count);
      bins.taps = reshape(bins.taps, dims_of(shape));
      continue;
    }
    // A bin starts at most (count - 1) / count before its exact place, which bounds its length.
    const Size longest = ceil_div(size + count - 1, count);
    const Tensor start = iota(Size::index(0) * size, {count, 1});
    const Tensor at = floor_divide(start, count) + iota(Size::index(1), {1, longest});
    const Tensor belongs = at * count < start + dim_of(size, op_line());
    bins.taps = take(bins.taps, where(belongs, at, 0), axis);

    Sizes spread(2 * (rank - i), 1);
    spread[0] = count;
    spread[1] = longest;
    const Tensor counts = reshape(belongs, dims_of(spread));
    bins.counts = bins.counts ? *bins.counts & counts : counts;
  }
  return bins;
}

Tensor largest_in_bins(const Tensor& x, std::size_t rank, const PerAxis& output_size) {
  const auto [taps, axes, counts] = bins_of(x, rank, output_size);
  if (!counts) return reduce(MapKind::maximum, taps, axes, false);
  return masked_max(where(*counts, taps, lowest(x.dtype())), *counts, axes);
}

Tensor mean_in_bins(const Tensor& any, std::size_t rank, const PerAxis& output_size) {
  return in_real_dtype(any, [&](const Tensor& x) {
    const auto [taps, axes, counts] = bins_of(x, rank, output_size);
    if (!counts) return mean(taps, axes);
    return sum(where(*counts, taps, 0), axes) /
           sum(broadcast_to(*counts, taps.shape()), axes, x.dtype());
  });
}

Tensor adaptive_pool(std::string_view name, std::size_t rank, const Operand& operand,
                     const PerAxis& output_size, decltype(mean_in_bins) formula) {
  return pool(name, operand, spell(output_size),
              [&](const Tensor& x) { return formula(x, rank, output_size); });
}

AxisList spatial_axes(const Tensor& x) {
  if (x.ndim() < 3)
    fail("x must be [batch, channels, spatial axes...], got shape {}", describe(shape_of(x)));
  return last_axes(x, x.ndim() - 2);
}

}  // namespace

#define JIT_POOLS(rank)                                                                            \
  Tensor max_pool##rank##d(const Operand& x, const PerAxis& size, const MaxPoolOptions& options) { \
    return max_pool("max_pool" #rank "d", rank, x, size, options);                                 \
  }                                                                                                \
  Tensor avg_pool##rank##d(const Operand& x, const PerAxis& size, const AvgPoolOptions& options) { \
    return avg_pool("avg_pool" #rank "d", rank, x, size, options);                                 \
  }                                                                                                \
  Tensor adaptive_max_pool##rank##d(const Operand& x, const PerAxis& output_size) {                \
    return adaptive_pool("adaptive_max_pool" #rank "d", rank, x, output_size, largest_in_bins);    \
  }                                                                                                \
  Tensor adaptive_avg_pool##rank##d(const Operand& x, const PerAxis& output_size) {                \
    return adaptive_pool("adaptive_avg_pool" #rank "d", rank, x, output_size, mean_in_bins);       \
  }
JIT_POOLS(1)
JIT_POOLS(2)
JIT_POOLS(3)
#undef JIT_POOLS

Tensor global_max_pool(const Operand& x) {
  return pool("global_max_pool", x, "",
              [](const Tensor& each) { return max(each, spatial_axes(each), true); });
}

Tensor global_avg_pool(const Operand& x) {
  return pool("global_avg_pool", x, "",
              [](const Tensor& each) { return mean(each, spatial_axes(each), true); });
}

}  // namespace jit::nn
