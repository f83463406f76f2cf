// Convolutions, pools, norms, resize and attention. Their options arrive by position, in the order
// of the Python signatures.

#include <jit/attention.h>
#include <jit/batch_norm.h>
#include <jit/convolution.h>
#include <jit/pooling.h>
#include <jit/resize.h>

#include "frontends/python/module.h"
#include "frontends/python/op_table.h"

namespace jit::python {

using nn::Padding;
using nn::PerAxis;

template <class T>
struct OneOrMore {
  std::vector<T> values;
};

template <class T>
OneOrMore<T> convert(As<OneOrMore<T>>, nb::handle object, const Site& site) {
  if (has_items(object)) return {from_python<std::vector<T>>(object, site)};
  return {{from_python<T>(object, site)}};
}

PerAxis convert(As<PerAxis>, nb::handle object, const Site& site) {
  return from_python<OneOrMore<std::int64_t>>(object, site).values;
}

Padding::Sides convert(As<Padding::Sides>, nb::handle object, const Site& site) {
  if (!has_items(object)) return from_python<std::int64_t>(object, site);
  const auto [before, after] = from_python<std::pair<std::int64_t, std::int64_t>>(object, site);
  return {before, after};
}

Padding convert(As<Padding>, nb::handle object, const Site& site) {
  if (nb::isinstance<nb::str>(object)) return from_python<std::string>(object, site);
  if (has_items(object)) return from_python<std::vector<Padding::Sides>>(object, site);
  return from_python<std::int64_t>(object, site);
}

nn::RunningStats convert(As<nn::RunningStats>, nb::handle object, const Site& site) {
  if (!PyTuple_Check(object.ptr()) && !PyList_Check(object.ptr()))
    site.expected("a pair of the mean and the variance", object);
  auto [mean, variance] = from_python<std::pair<Tensor, Tensor>>(object, site);
  return {std::move(mean), std::move(variance)};
}

namespace {

using In = const Operand&;
template <class T>
using Maybe = const std::optional<T>&;

template <auto layer>
Tensor conv(In x, In w, Maybe<Operand> bias, const PerAxis& stride, const Padding& padding,
            const PerAxis& dilation, std::int64_t groups) {
  return layer(x, w, bias,
               {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
}

template <auto layer>
Tensor conv_transpose(In x, In w, Maybe<Operand> bias, const PerAxis& stride,
                      const Padding& padding, const PerAxis& output_padding, std::int64_t groups,
                      const PerAxis& dilation) {
  return layer(x, w, bias,
               {.stride = stride,
                .padding = padding,
                .output_padding = output_padding,
                .dilation = dilation,
                .groups = groups});
}

template <auto layer>
Tensor max_pool(In x, const PerAxis& size, Maybe<PerAxis> stride, const Padding& padding,
                const PerAxis& dilation, bool ceil_mode) {
  return layer(x, size,
               {.stride = stride.value_or(size),
                .padding = padding,
                .dilation = dilation,
                .ceil_mode = ceil_mode});
}

template <auto layer>
Tensor avg_pool(In x, const PerAxis& size, Maybe<PerAxis> stride, const Padding& padding,
                bool ceil_mode, bool count_include_pad, const PerAxis& dilation) {
  return layer(x, size,
               {.stride = stride.value_or(size),
                .padding = padding,
                .dilation = dilation,
                .ceil_mode = ceil_mode,
                .count_include_pad = count_include_pad});
}

std::vector<Tensor> batch_norm_training(In x, const nn::RunningStats& running, Maybe<Operand> scale,
                                        Maybe<Operand> bias, In eps, In momentum) {
  const auto [y, next] = nn::batch_norm_training(x, running, scale, bias, eps, momentum);
  return {y, next.mean, next.variance};
}

Tensor local_response_norm(In x, std::int64_t size, double alpha, double beta, double k) {
  return nn::local_response_norm(x, size, {.alpha = alpha, .beta = beta, .k = k});
}

Tensor resize(In x, Maybe<Shape> size, Maybe<OneOrMore<double>> scale, const std::string& mode,
              bool align_corners) {
  return nn::resize(x, {.size = size.value_or(Shape()),
                        .scale = scale ? scale->values : std::vector<double>(),
                        .mode = mode,
                        .align_corners = align_corners});
}

Tensor attention(In q, In k, In v, Maybe<Tensor> mask, double dropout, bool causal,
                 Maybe<double> scale, Maybe<Tensor> key) {
  return nn::attention(
      q, k, v, {.mask = mask, .causal = causal, .scale = scale, .dropout = dropout, .key = key});
}

}  // namespace

void bind_layers(nb::module_& module) {
  const OpTable op(module.attr("ops"));
  op("conv1d", conv<nn::conv1d>);
  op("conv2d", conv<nn::conv2d>);
  op("conv3d", conv<nn::conv3d>);
  op("conv_transpose1d", conv_transpose<nn::conv_transpose1d>);
  op("conv_transpose2d", conv_transpose<nn::conv_transpose2d>);
  op("conv_transpose3d", conv_transpose<nn::conv_transpose3d>);
  op("max_pool1d", max_pool<nn::max_pool1d>);
  op("max_pool2d", max_pool<nn::max_pool2d>);
  op("max_pool3d", max_pool<nn::max_pool3d>);
  op("avg_pool1d", avg_pool<nn::avg_pool1d>);
  op("avg_pool2d", avg_pool<nn::avg_pool2d>);
  op("avg_pool3d", avg_pool<nn::avg_pool3d>);
  op("adaptive_max_pool1d", nn::adaptive_max_pool1d);
  op("adaptive_max_pool2d", nn::adaptive_max_pool2d);
  op("adaptive_max_pool3d", nn::adaptive_max_pool3d);
  op("adaptive_avg_pool1d", nn::adaptive_avg_pool1d);
  op("adaptive_avg_pool2d", nn::adaptive_avg_pool2d);
  op("adaptive_avg_pool3d", nn::adaptive_avg_pool3d);
  op("global_max_pool", nn::global_max_pool);
  op("global_avg_pool", nn::global_avg_pool);
  op("batch_norm", nn::batch_norm);
  op("batch_norm_training", batch_norm_training);
  op("local_response_norm", local_response_norm);
  op("resize", resize);
  op("attention", attention);
}

}  // namespace jit::python
