// Linear quantization to integers of 8 and 16 bits.

#include "frontends/onnx/ops/geometry.h"

namespace jit::onnx::detail {
namespace {

/// A scale or a zero point for each element of `x`: there is one in all, one for each position
/// along an axis, or one for each block of them.
Tensor spread_over(const Tensor& x, const Node& node, int input, std::string_view name) {
  const auto named_axis = node.get<std::int64_t>("axis", 1);
  const auto block = node.get<std::int64_t>("block_size", 0);
  if (block < 0) fail("block_size cannot be negative, got {}", block);
  const Tensor given = node.input(input);
  if (given.ndim() <= 1 && constant_of(given.size()) == 1) return scalar(name, given);

  const int axis = axis_in(named_axis, x.ndim());
  const Dim length = x.shape()[axis];
  if (block == 0) {
    require_shape(name, given, {length});
    return along(given, axis, x.ndim());
  }
  Shape blocks = x.shape();
  blocks[axis] = (length + block - 1) / block;
  require_shape(name, given, blocks);
  return take(given, floor_divide(arange(length), block), axis);
}

/// A dtype attribute, for which 0 means none.
DType dtype_or(const Node& node, std::string_view name, DType otherwise) {
  const auto code = node.get<std::int64_t>(name, 0);
  return code != 0 ? dtype_from_onnx(code) : otherwise;
}

/// The cast saturates.
Tensor quantized(const Tensor& steps, const Tensor& zero_point) {
  return (round(widened(steps)) + zero_point).astype(zero_point.dtype());
}

Outputs quantize(const Node& node) {
  node.ignore("saturate");  // it concerns only 8-bit floats
  const Tensor x = node.input(0);
  const Tensor scale = spread_over(x, node, 1, "y_scale");
  const DType dtype =
      dtype_or(node, "output_dtype", node.has_input(2) ? node.value(2).dtype() : uint8);
  const Tensor zero =
      node.has_input(2) ? spread_over(x, node, 2, "y_zero_point") : zeros({}, dtype);
  if (zero.dtype() != dtype || !is_integer(dtype) || itemsize(dtype) > 2)
    fail("cannot quantize to {} with a zero point of {}", dtype, zero.dtype());
  const DType precision = dtype_or(node, "precision", scale.dtype());
  if (!is_float(precision)) refuse("dividing in {} is not supported", precision);
  return quantized(x.astype(precision) / scale.astype(precision), zero);
}

Outputs dequantize(const Node& node) {
  Tensor steps = node.input(0).astype(int32);
  if (node.has_input(2)) steps -= spread_over(steps, node, 2, "x_zero_point").astype(int32);
  const Tensor scale = spread_over(steps, node, 1, "x_scale");
  const DType dtype = dtype_or(node, "output_dtype", scale.dtype());
  if (!is_float(dtype)) fail("output_dtype must be a float, got {}", dtype);
  return (steps * widened(scale)).astype(dtype);
}

/// A scale or a zero point of a matmul's operand. A vector has one for each row of the left
/// operand, or for each column of the right.
Tensor per_line(const Tensor& given, bool is_left) {
  if (given.ndim() <= 1 && constant_of(given.size()) == 1) return reshape(given, {});
  return is_left && given.ndim() == 1 ? expand_dims(given, 1) : given;
}

Tensor centered(const Node& node, int input, int zero_point, bool is_left) {
  Tensor x = node.input(input).astype(int32);
  if (!node.has_input(zero_point)) return x;
  return x - broadcast_to(per_line(node.input(zero_point), is_left).astype(int32), x.shape());
}

Outputs integer_matmul(const Node& node) {
  return matmul(centered(node, 0, 2, true), centered(node, 1, 3, false));
}

Outputs quantized_matmul(const Node& node) {
  // The standard's text saturates such a result, and its tests wrap it.
  if (node.value(7).dtype() == int8) refuse("a result of i8 is not supported");
  const Tensor sums = matmul(centered(node, 0, 2, true), centered(node, 3, 5, false));
  const Tensor scale = per_line(widened(node.input(1)), true) *
                       per_line(widened(node.input(4)), false) /
                       scalar("y_scale", widened(node.input(6)));
  return quantized(sums * broadcast_to(scale, sums.shape()), scalar("y_zero_point", node.input(7)));
}

/// One for all the filters `w`, or one for each, laid along `axis`.
Tensor per_filter(std::string_view name, const Tensor& given, const Tensor& w, int axis) {
  if (given.ndim() <= 1 && constant_of(given.size()) == 1) return scalar(name, given);
  require_shape(name, given, {w.shape()[0]});
  return along(given, axis, w.ndim());
}

/// The arguments say which input each is. The sums are exact in f64, and then wrap as i32 does.
Tensor integer_convolution(const Node& node, int x_zero, int filters, int w_zero, int bias) {
  Tensor x = node.input(0).astype(float64);
  Tensor w = node.input(filters).astype(float64);
  require_rank("w", w, 3);
  if (node.has_input(x_zero)) x -= scalar("x_zero_point", node.input(x_zero));
  if (node.has_input(w_zero)) w -= per_filter("w_zero_point", node.input(w_zero), w, 0);
  return convolved(node, x, w, node.optional_input(bias)).astype(int64).astype(int32);
}

Outputs quantized_convolution(const Node& node) {
  const Tensor sums = integer_convolution(node, 2, 3, 5, 8);
  const Tensor scale = scalar("x_scale", node.input(1)) *
                       per_filter("w_scale", node.input(4), node.input(3), 1) /
                       scalar("y_scale", node.input(6));
  return quantized(sums * scale, scalar("y_zero_point", node.input(7)));
}

}  // namespace

void add_quantization(Registry& registry) {
  registry.add("ConvInteger",
               [](const Node& node) { return integer_convolution(node, 2, 1, 3, 4); });
  registry.add("DequantizeLinear", dequantize);
  registry.add("MatMulInteger", integer_matmul);
  registry.add("QLinearConv", quantized_convolution);
  registry.add("QLinearMatMul", quantized_matmul);
  registry.add("QuantizeLinear", quantize);
}

}  // namespace jit::onnx::detail
