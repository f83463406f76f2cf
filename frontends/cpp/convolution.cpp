#include "ir/convolution.h"

#include <jit/convolution.h>

#include "frontends/cpp/composite.h"
#include "frontends/cpp/gradients/rules.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/windows.h"

namespace jit::nn {

using namespace detail;

namespace {

using ir::Convolution;

// A group with one channel and this few outputs gives a matrix product nothing to reuse.
constexpr std::int64_t kMostDepthwiseOutputs = 4;

Sizes spatial(const Tensor& x) {
  const Sizes shape = shape_of(x);
  return {shape.begin() + 2, shape.end()};
}

/// The last `count` axes.
AxisList last_axes(std::size_t count) {
  AxisList axes(count);
  for (std::size_t i = 0; i < count; ++i) axes[i] = static_cast<std::int64_t>(i - count);
  return axes;
}

/// `w` is [channels, taps...], and `x` is [batch, channels, positions..., taps...].
Tensor times_taps(const Tensor& x, const Tensor& w) {
  Sizes shape = shape_of(w);
  shape.insert(shape.begin() + 1, shape.size() - 1, 1);
  const Tensor taps = reshape(widened(w), dims_of(shape));
  // Broadcast in two steps, the gradient sums each image first, while it is in the cache.
  shape.insert(shape.begin(), shape_of(x)[0]);
  return x * broadcast_to(taps, dims_of(shape));
}

Tensor depthwise(const Tensor& x, const Tensor& w, const Convolution& conv,
                 const Windows& windows) {
  Tensor patches = windows_of(widened(x), windows, 0);
  if (conv.output_channels != 1) patches = repeat(patches, *conv.output_channels.constant(), 1);
  return sum(times_taps(patches, squeeze(w, 1)), last_axes(windows.size())).astype(x.dtype());
}

/// Each element spreads over its window.
Tensor depthwise_transposed(const Tensor& y, const Tensor& w, const Convolution& conv,
                            const Windows& windows) {
  Sizes spread = shape_of(y);
  Sizes whole = spread;
  Sizes indices = identity_map(whole.size());
  Sizes before(whole.size(), 0);
  for (std::size_t axis = 2; const Window& window : windows) {
    indices[axis] = indices[axis] * window.stride +
                    Size::index(static_cast<int>(spread.size())) * window.dilation;
    whole[axis] = (window.positions - 1) * window.stride + window.reach();
    before[axis++] = 0 - window.before;
    spread.emplace_back(1);
  }
  const Tensor terms = times_taps(reshape(widened(y), dims_of(spread)), squeeze(w, 1));
  Trace& trace = *Trace::current();
  // A sum is never -0, even of one term.
  const Traced sums = trace.lift((view_gradient(whole, indices, terms) + 0).astype(y.dtype()));
  return Access::make(
      trace.pad(sums, trace.constant({y.dtype(), 0}, conv.shape(Convolution::input)), before));
}

/// `image` is the convolution's input or its output, and the result is the other.
Tensor convolve(Convolution conv, Tensor image, Tensor w, const Sizes& sizes,
                const Windows& windows) {
  conv.images = shape_of(image)[0];
  for (std::size_t axis = 0; const Window& window : windows) {
    conv.axes.push_back({sizes[axis++], window.taps, window.positions, window.stride,
                         window.dilation, window.before});
  }
  const bool is_forward = conv.gives == Convolution::output;
  // Sizes that a guard holds equal may still be spelled differently, as after a concatenation.
  const auto conform = [&](Tensor& x, Convolution::Part part) {
    const Sizes shape = conv.shape(part);
    if (shape_of(x) != shape) x = view(x, identity_map(shape.size()), shape, op_line());
  };
  conform(image, is_forward ? Convolution::input : Convolution::output);
  conform(w, Convolution::weights);
  if (conv.groups > 1 && conv.input_channels == 1 &&
      *conv.output_channels.constant() <= (is_forward ? kMostDepthwiseOutputs : 1)) {
    return (is_forward ? depthwise : depthwise_transposed)(image, w, conv, windows);
  }
  Trace& trace = *Trace::current();
  const mlir::Value a = Trace::value_of(trace.lift(is_forward ? image : w));
  const mlir::Value b = Trace::value_of(trace.lift(is_forward ? w : image));
  trace.where = op_line();
  return Access::make(trace.wrap(conv.create(trace.builder(), trace.location(), a, b)));
}

/// Checks the channels of `x` against those of `w`. Grouped channels are never symbolic.
Convolution in_groups(Convolution::Part gives, const Tensor& x, const Tensor& w,
                      std::int64_t groups) {
  if (groups < 1 || groups > INT32_MAX) fail("groups must be at least 1, got {}", groups);
  const bool is_forward = gives == Convolution::output;
  const Shape weights = w.shape();
  Convolution conv{.gives = gives, .groups = groups};
  if (groups > 1) {
    for (const std::int64_t channels : {x.shape()[1].value(), weights[0].value()}) {
      if (channels % groups == 0) continue;
      fail("{} channels do not divide into {} groups: x has shape {} and w {}", channels, groups,
           describe(shape_of(x)), describe(shape_of(w)));
    }
    conv.output_channels = weights[0].value() / groups;
    conv.input_channels = weights[1].value();
    // Nor is a depthwise window, whose kernel is several times faster for knowing it.
    for (std::size_t axis = 2; conv.input_channels == 1 && axis < weights.size(); ++axis)
      std::ignore = weights[axis].value();
  }
  const Size wanted = is_forward ? shape_of(w)[1] * groups : shape_of(w)[0];
  if (!assumptions().require_equal(shape_of(x)[1], wanted, op_line())) {
    fail("x of shape {} has {} channels, but w of shape {}{} takes {}", describe(shape_of(x)),
         assumptions().hint(shape_of(x)[1]), describe(shape_of(w)),
         groups > 1 ? fmt::format(" in {} groups", groups) : "", assumptions().hint(wanted));
  }
  if (groups == 1) {
    conv.output_channels = shape_of(w)[0];
    conv.input_channels = shape_of(w)[1];
  }
  return conv;
}

Tensor apply(const Tensor& x, const Tensor& w, const ConvOptions& options) {
  const Convolution conv = in_groups(Convolution::output, x, w, options.groups);
  Windows windows = make_windows(spatial(w), options.stride, options.dilation);
  place(windows, spatial(x), options.padding);
  return convolve(conv, x, w, spatial(x), windows);
}

Tensor apply(const Tensor& x, const Tensor& w, const ConvTransposeOptions& options) {
  const Convolution conv = in_groups(Convolution::input, x, w, options.groups);
  Windows windows = make_windows(spatial(w), options.stride, options.dilation);
  const auto extra = per_axis("output_padding", options.output_padding, windows.size(), 0);
  const Sizes given = spatial(x);
  Sizes sizes(windows.size());
  Sizes excess(windows.size());
  for (std::size_t axis = 0; axis < windows.size(); ++axis) {
    Window& window = windows[axis];
    if (extra[axis] >= std::max(window.stride, window.dilation)) {
      fail("output_padding {} must be less than the stride {} or the dilation {}", extra[axis],
           window.stride, window.dilation);
    }
    window.positions = given[axis];
    sizes[axis] = (given[axis] - 1) * window.stride + window.reach() + extra[axis];
    excess[axis] = sizes[axis] - given[axis] * window.stride;
  }
  set_padding(windows, options.padding, excess);
  const Sizes whole = sizes;
  for (std::size_t axis = 0; axis < windows.size(); ++axis) {
    sizes[axis] = sizes[axis] - windows[axis].before - windows[axis].after;
    if (!assumptions().require(given[axis] - 1, Relation::nonnegative, op_line()))
      fail("x of shape {} has an empty spatial axis", describe(shape_of(x)));
    if (!assumptions().require(sizes[axis] - 1, Relation::nonnegative, op_line())) {
      fail("the padding {} leaves nothing of the result {}",
           describe({windows[axis].before, windows[axis].after}), describe(whole));
    }
  }
  return convolve(conv, x, w, sizes, windows);
}

Tensor with_bias(const Tensor& y, const Tensor& bias) {
  Sizes shape(y.ndim() - 1, 1);
  shape[0] = shape_of(y)[1];
  if (!assumptions().require_equal(shape_of(bias), {shape[0]}, op_line()))
    fail("the bias must have shape {}, got {}", describe({shape[0]}), describe(shape_of(bias)));
  return y + reshape(bias, dims_of(shape));
}

template <class Options>
Tensor layer(std::string_view name, int rank, const Operand& x, const Operand& w,
             const std::optional<Operand>& bias, const Options& options) {
  std::vector<Tensor> operands{Access::tensor(x), Access::tensor(w)};
  if (bias) operands.push_back(Access::tensor(*bias));
  std::string parameters = spell(options.stride) + spell(options.padding) +
                           spell(options.dilation) + std::to_string(options.groups);
  if constexpr (requires { options.output_padding; }) parameters += spell(options.output_padding);

  return run_formula({name, Access::where(x), parameters}, operands, [&](Trace&, Operands in) {
    check_is_image(in[0], rank);
    if (in[1].ndim() != rank + 2)
      fail("w must have {} axes, got shape {}", rank + 2, describe(shape_of(in[1])));
    const DType dtype = common_dtype(in.first(2));
    if (!is_float(dtype)) fail("needs floats, got {} and {}", in[0].dtype(), in[1].dtype());
    const bool has_batch = in[0].ndim() == rank + 2;
    const Tensor images = has_batch ? in[0] : expand_dims(in[0], 0);
    Tensor y = apply(images.astype(dtype), in[1].astype(dtype), options);
    if (in.size() > 2) y = with_bias(y, in[2]);
    return has_batch ? y : squeeze(y, 0);
  });
}

}  // namespace

Tensor conv1d(const Operand& x, const Operand& w, const std::optional<Operand>& bias,
              const ConvOptions& options) {
  return layer("conv1d", 1, x, w, bias, options);
}

Tensor conv2d(const Operand& x, const Operand& w, const std::optional<Operand>& bias,
              const ConvOptions& options) {
  return layer("conv2d", 2, x, w, bias, options);
}

Tensor conv3d(const Operand& x, const Operand& w, const std::optional<Operand>& bias,
              const ConvOptions& options) {
  return layer("conv3d", 3, x, w, bias, options);
}

Tensor conv_transpose1d(const Operand& x, const Operand& w, const std::optional<Operand>& bias,
                        const ConvTransposeOptions& options) {
  return layer("conv_transpose1d", 1, x, w, bias, options);
}

Tensor conv_transpose2d(const Operand& x, const Operand& w, const std::optional<Operand>& bias,
                        const ConvTransposeOptions& options) {
  return layer("conv_transpose2d", 2, x, w, bias, options);
}

Tensor conv_transpose3d(const Operand& x, const Operand& w, const std::optional<Operand>& bias,
                        const ConvTransposeOptions& options) {
  return layer("conv_transpose3d", 3, x, w, bias, options);
}

}  // namespace jit::nn
