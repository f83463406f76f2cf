#include "frontends/cpp/windows.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "frontends/cpp/op.h"
#include "ir/index_map.h"

namespace jit::detail {
namespace {

template <class T>
std::vector<T> one_each(std::string_view name, const std::vector<T>& given, std::size_t rank) {
  if (given.size() == 1) return std::vector(rank, given[0]);
  if (given.size() != rank)
    fail("{} needs one value, or one for each of {} spatial axes, got {}", name, rank,
         given.size());
  return given;
}

bool require_nonnegative(const Size& size) {
  return assumptions().require(size, Relation::nonnegative, op_line());
}

Sizes each(const Windows& windows, const auto& size_of) {
  Sizes sizes(windows.size());
  std::ranges::transform(windows, sizes.begin(), size_of);
  return sizes;
}

}  // namespace

Size Window::overhang(const Size& size) const {
  const Size excess = (positions - 1) * stride + reach() - before - size;
  if (excess.constant()) return positive_part(excess);
  return rounds_up ? after + stride - 1 : after;
}

std::vector<std::int64_t> per_axis(std::string_view name, const nn::PerAxis& given,
                                   std::size_t rank, std::int64_t least) {
  for (const std::int64_t value : given.values) {
    if (value < least) fail("{} must be at least {}, got {}", name, least, value);
  }
  return one_each(name, given.values, rank);
}

Windows make_windows(const Sizes& taps, const nn::PerAxis& stride, const nn::PerAxis& dilation) {
  const auto strides = per_axis("stride", stride, taps.size(), 1);
  const auto dilations = per_axis("dilation", dilation, taps.size(), 1);
  Windows windows(taps.size());
  for (std::size_t axis = 0; axis < taps.size(); ++axis) {
    if (!require_nonnegative(taps[axis] - 1)) fail("the window {} is empty", describe(taps));
    windows[axis] = {taps[axis], strides[axis], dilations[axis]};
  }
  return windows;
}

void set_padding(Windows& windows, const nn::Padding& padding, const Sizes& lacking) {
  if (padding.rule == "valid") return;
  if (padding.rule == "same" || padding.rule == "same_lower") {
    for (std::size_t axis = 0; Window& window : windows) {
      const Size& total = lacking[axis++];
      window.before = padding.rule == "same" ? floor_div(total, 2) : ceil_div(total, 2);
      window.after = total - window.before;
    }
    return;
  }
  if (!padding.rule.empty())
    fail(R"(padding must be sizes, "valid", "same" or "same_lower", got "{}")", padding.rule);
  for (std::size_t axis = 0;
       const auto [before, after] : one_each("padding", padding.sides, windows.size())) {
    if (std::min(before, after) < 0)
      fail("padding must be at least 0, got {}", std::min(before, after));
    windows[axis].before = before;
    windows[axis++].after = after;
  }
}

void place(Windows& windows, const Sizes& sizes, const nn::Padding& padding, bool rounds_up) {
  Sizes lacking(sizes.size());
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const Window& window = windows[axis];
    const Size last_start = (ceil_div(sizes[axis], window.stride) - 1) * window.stride;
    lacking[axis] = positive_part(last_start + window.reach() - sizes[axis]);
  }
  set_padding(windows, padding, lacking);

  for (std::size_t axis = 0; Window& window : windows) {
    const Size& size = sizes[axis++];
    const Size room = window.before + size + window.after - window.reach();
    const Size slack = rounds_up ? room + window.stride - 1 : room;
    if (!require_nonnegative(slack)) {
      const Sizes taps = each(windows, [](const Window& w) { return w.taps; });
      const Sizes reach = each(windows, [](const Window& w) { return w.reach(); });
      Sizes padded = each(windows, [](const Window& w) { return w.before + w.after; });
      std::ranges::transform(padded, sizes, padded.begin(), std::plus());
      fail("the window {}{} is larger than the input {}{}", describe(taps),
           reach == taps ? "" : ", dilated to " + describe(reach) + ",", describe(sizes),
           padded == sizes ? "" : ", padded to " + describe(padded));
    }
    // Each form names `size` once, or a symbolic size would double in length with every layer.
    window.rounds_up = rounds_up;
    if (padding.rule.starts_with("same")) {
      window.positions = ceil_div(size, window.stride);
    } else if (rounds_up) {
      const Size unreached = positive_part(window.reach() - window.after - window.stride);
      window.positions = ceil_div(window.before + size - unreached, window.stride);
    } else {
      window.positions = floor_div(slack, window.stride) + 1;
    }
  }
}

Tensor windows_of(const Tensor& x, const Windows& windows, const Tensor& fill) {
  Trace& trace = *Trace::current();
  const Sizes given = shape_of(x);
  Sizes padded = given;
  Sizes before(given.size(), 0);
  Sizes indices = identity_map(given.size());
  Sizes shape = given;
  for (std::size_t axis = given.size() - windows.size(); const Window& window : windows) {
    before[axis] = window.before;
    padded[axis] = window.before + given[axis] + window.overhang(given[axis]);
    indices[axis] = indices[axis] * window.stride +
                    Size::index(static_cast<int>(shape.size())) * window.dilation;
    shape[axis++] = window.positions;
    shape.push_back(window.taps);
  }
  Traced source = trace.lift(x);
  if (padded != given || before != Sizes(given.size(), 0)) {
    const Tensor around = broadcast_to(fill.astype(x.dtype()), dims_of(padded));
    source = trace.pad(source, trace.lift(around), before);
  }
  return view(Access::make(source), ir::canonical(indices, shape), shape, op_line());
}

void check_is_image(const Tensor& x, std::size_t rank) {
  const Sizes shape = shape_of(x);
  if (shape.size() == rank + 1 || shape.size() == rank + 2) return;
  constexpr std::array names{"length", "height, width", "depth, height, width"};
  fail("x must be [batch, channels, {0}] or [channels, {0}], got shape {1}", names.at(rank - 1),
       describe(shape));
}

std::string spell(const nn::PerAxis& given) {
  return fmt::format("[{}]", fmt::join(given.values, " "));
}

std::string spell(const nn::Padding& padding) {
  std::string text = '[' + padding.rule;
  for (const auto [before, after] : padding.sides) text += fmt::format(" {} {}", before, after);
  return text + ']';
}

}  // namespace jit::detail
