#include "numerics/reference/windows.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "numerics/reference/reduction.h"

namespace jit::test {
namespace {

Ints spatial(const Ints& shape, const Geometry& geometry) {
  return {shape.end() - std::ssize(geometry.axes), shape.end()};
}

/// The spatial sizes of the result. It turns a rule into `before` and `after`.
Ints place(Geometry& geometry, const Ints& sizes, const Ints& taps) {
  Ints results(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    auto& [stride, dilation, before, after, output_padding] = geometry.axes[i];
    const std::int64_t reach = (taps[i] - 1) * dilation + 1;
    const std::int64_t spread = (sizes[i] - 1) * stride + reach + output_padding;
    if (!geometry.rule.empty()) {
      const std::int64_t last_start = (sizes[i] - 1) / stride * stride;
      const std::int64_t total = geometry.is_transposed
                                     ? spread - sizes[i] * stride
                                     : std::max<std::int64_t>(last_start + reach - sizes[i], 0);
      before = (total + (geometry.rule == "same" ? 0 : 1)) >> 1;
      after = total - before;
    }
    const std::int64_t room = before + sizes[i] + after - reach;
    results[i] = geometry.is_transposed ? spread - before - after : room / stride + 1;
    if (taps[i] < 1 || sizes[i] < 1 || results[i] < 1 || (!geometry.is_transposed && room < 0))
      throw Refused("the window does not fit");
  }
  return results;
}

/// For each position and then each tap, the offset in one channel of the image; -1 in the padding.
Ints meetings(const Geometry& geometry, const Ints& sizes, const Ints& positions,
              const Ints& taps) {
  Ints offsets;
  for_each_position(positions, [&](const Ints& position) {
    for_each_position(taps, [&](const Ints& tap) {
      std::int64_t offset = 0;
      for (std::size_t i = 0; i < sizes.size() && offset >= 0; ++i) {
        const WindowAxis& axis = geometry.axes[i];
        const std::int64_t at = position[i] * axis.stride + tap[i] * axis.dilation - axis.before;
        offset = at < 0 || at >= sizes[i] ? -1 : offset * sizes[i] + at;
      }
      offsets.push_back(offset);
    });
  });
  return offsets;
}

enum Part : std::uint8_t { kInput, kWeights, kOutput };

/// The terms of one part of a plain convolution, from the two others. Its own values are not read.
std::vector<Sum> terms_of(Part gives, const std::array<const Array*, 3>& parts,
                          const Geometry& geometry) {
  const auto& [input, weights, output] = parts;
  const Ints offsets =
      meetings(geometry, spatial(input->shape, geometry), spatial(output->shape, geometry),
               spatial(weights->shape, geometry));
  const auto area = [&](const Array* x) { return size_of(spatial(x->shape, geometry)); };
  const std::int64_t plane = area(input);
  const std::int64_t taps = area(weights);
  const std::int64_t positions = area(output);
  const std::int64_t images = input->rank() == weights->rank() ? input->shape[0] : 1;
  const std::int64_t filters = weights->shape[0];
  const std::int64_t channels = weights->shape[1];

  const DType working = working_dtype(weights->dtype);
  std::vector<Sum> sums(size_of(parts[gives]->shape), Sum(working));
  for_each_position({images, filters, channels}, [&](const Ints& at) {
    const std::int64_t group = at[1] / (filters / geometry.groups);
    const std::int64_t channel = (at[0] * geometry.groups + group) * channels + at[2];
    for (std::int64_t i = 0; i < std::ssize(offsets); ++i) {
      const std::array<std::int64_t, 3> index{offsets[i] < 0 ? -1 : channel * plane + offsets[i],
                                              (at[1] * channels + at[2]) * taps + i % taps,
                                              (at[0] * filters + at[1]) * positions + i / taps};
      if (index[gives] < 0) continue;
      const auto factor = [&](int step) {
        const int part = (gives + step) % 3;
        return Bounded{index[part] < 0 ? 0 : parts[part]->values[index[part]], working};
      };
      sums[index[gives]].add(factor(1) * factor(2));
    }
  });
  return sums;
}

Expected totals_of(const std::vector<Sum>& sums, const Array& like) {
  Line totals(sums.size());
  std::ranges::transform(sums, totals.begin(), &Sum::total);
  return expectation(like.dtype, like.shape, totals);
}

/// A half type may round before the bias is added, or only after.
void add_bias(Sum& sum, Real bias, DType dtype) {
  const auto [value, working, error] = sum.total();
  if (dtype != working && std::isfinite(value) && (error > 0 || round_to(value, dtype) != value)) {
    const Real most = std::abs(value) + error;
    sum.add({0, working, most > highest(dtype) ? kInf : ulp(most, dtype) / 2});
  }
  sum.add({bias, working});
}

}  // namespace

std::string text_of(const Geometry& geometry) {
  std::string text = fmt::format("{}groups {} {}", geometry.is_transposed ? "transposed, " : "",
                                 geometry.groups, geometry.rule);
  for (const auto& [stride, dilation, before, after, output_padding] : geometry.axes) {
    text += fmt::format("(stride {}, dilation {}, padding {} {}, output_padding {})", stride,
                        dilation, before, after, output_padding);
  }
  return text;
}

Ints convolved_shape(const Ints& x, const Ints& w, const Geometry& geometry) {
  Geometry placed = geometry;
  Ints shape = place(placed, spatial(x, geometry), spatial(w, geometry));
  shape.insert(shape.begin(), geometry.is_transposed ? w[1] * geometry.groups : w[0]);
  if (x.size() == w.size()) shape.insert(shape.begin(), x[0]);
  return shape;
}

Expected convolved(const Arrays& operands, const Geometry& geometry) {
  const Array& x = operands[0];
  const Array& w = operands[1];
  const Array y{x.dtype, convolved_shape(x.shape, w.shape, geometry)};
  Geometry placed = geometry;
  const std::int64_t plane =
      size_of(place(placed, spatial(x.shape, placed), spatial(w.shape, placed)));
  std::vector<Sum> sums = geometry.is_transposed ? terms_of(kInput, {&y, &w, &x}, placed)
                                                 : terms_of(kOutput, {&x, &w, &y}, placed);
  for (std::size_t i = 0; operands.size() > 2 && i < sums.size(); ++i)
    add_bias(sums[i], operands[2].values[i / plane % operands[2].values.size()], x.dtype);
  return totals_of(sums, y);
}

std::array<Expected, 2> convolution_gradients(const Array& x, const Array& w, const Array& dy,
                                              const Geometry& geometry) {
  Geometry placed = geometry;
  place(placed, spatial(x.shape, placed), spatial(w.shape, placed));
  const auto parts = geometry.is_transposed ? std::array{&dy, &w, &x} : std::array{&x, &w, &dy};
  return {totals_of(terms_of(geometry.is_transposed ? kOutput : kInput, parts, placed), x),
          totals_of(terms_of(kWeights, parts, placed), w)};
}

Expected pooled(std::string_view name, const Array& x, const Ints& size, const Geometry& geometry) {
  Geometry placed = geometry;
  const Ints sizes = spatial(x.shape, geometry);
  const Ints positions = place(placed, sizes, size);
  const Ints offsets = meetings(placed, sizes, positions, size);
  Array windows{x.dtype, x.shape};
  std::ranges::copy(positions, windows.shape.end() - std::ssize(positions));
  windows.shape.push_back(size_of(size));

  const Real fill = name == "mean" ? 0 : is_float(x.dtype) ? -kInf : lowest(x.dtype);
  for (std::int64_t plane = 0; plane < std::ssize(x.values); plane += size_of(sizes)) {
    for (const std::int64_t offset : offsets)
      windows.values.push_back(offset < 0 ? fill : x.values[plane + offset]);
  }
  return reduced(name, windows, {x.rank()});
}

}  // namespace jit::test
