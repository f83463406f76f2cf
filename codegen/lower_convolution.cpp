#include "codegen/lower_convolution.h"

#include "ir/convolution.h"

namespace jit::codegen {
namespace {

using ir::Convolution;
using Operand = Matmul<Size>::Operand;
using Role = Patches<Size>::Role;

/// Each patch is then one pixel, and with the channels last the images are the matrix already.
bool is_pointwise(const Convolution& conv) {
  return conv.groups == 1 && llvm::all_of(conv.axes, [](const Convolution::Axis& axis) {
           return axis.taps == 1 && axis.stride == 1 && axis.before == 0 &&
                  axis.size == axis.positions;
         });
}

void drop_single_batches(Matmul<Size>& matmul) {
  for (std::size_t axis = matmul.batch.size(); axis-- > 0;) {
    if (matmul.batch[axis] != 1) continue;
    for (Sizes* sizes : {&matmul.batch, &matmul.a.batch_strides, &matmul.b.batch_strides,
                         &matmul.c_batch_strides}) {
      sizes->erase(sizes->begin() + static_cast<std::ptrdiff_t>(axis));
    }
  }
}

}  // namespace

Matmul<Size> lower_convolution(ir::ConvOp op, const Buffers& buffers, int c) {
  const Convolution conv = Convolution::of(op);
  Patches<Size> patches{.channels = conv.input_channels,
                        .all_channels = conv.input_channels * conv.groups,
                        .is_channels_last = conv.last_in};
  Size pixels = 1;
  Size positions = 1;
  Size patch = conv.input_channels;
  for (const auto& [size, taps, count, stride, dilation, before] : conv.axes) {
    patches.axes.push_back({size, taps, count, stride, dilation, before});
    pixels = pixels * size;
    positions = positions * count;
    patch = patch * taps;
  }
  const Size& outputs = conv.output_channels;
  const Size all_outputs = outputs * conv.groups;
  const Size all_positions = conv.images * positions;
  // From a group's channels in the input to the next one's, and likewise for its weights.
  const Size input_step = conv.input_channels * (conv.last_in ? 1 : pixels);
  const Size weights_step = outputs * patch;

  const int first = buffers.ids.at(op.getA());
  const int second = buffers.ids.at(op.getB());
  Matmul<Size> matmul{.dtype = ir::dtype_of(op), .batch = {conv.groups}, .c = c};
  const auto set = [&](Role role, const Sizes& mnk, const Operand& a, const Operand& b,
                       const Size& c_row_stride, const Sizes& c_batch_strides) {
    patches.role = role;
    std::tie(matmul.m, matmul.n, matmul.k) = std::tie(mnk[0], mnk[1], mnk[2]);
    std::tie(matmul.a, matmul.b) = std::tie(a, b);
    std::tie(matmul.c_row_stride, matmul.c_batch_strides) = std::tie(c_row_stride, c_batch_strides);
  };
  if (conv.gives == Convolution::input) {
    set(Role::c, {all_positions, patch, outputs}, {second, 0, all_outputs, 1, {outputs}},
        {first, 0, patch, 1, {weights_step}}, patch, {input_step});
  } else if (conv.gives == Convolution::weights) {
    set(Role::b, {outputs, patch, all_positions}, {second, 0, 1, all_outputs, {outputs}},
        {first, 0, patch, 1, {input_step}}, patch, {weights_step});
  } else if (conv.last_out) {
    set(Role::a, {all_positions, outputs, patch}, {first, 0, patch, 1, {input_step}},
        {second, 0, 1, patch, {weights_step}}, all_outputs, {outputs});
  } else {
    matmul.batch = {conv.images, conv.groups};
    set(Role::transposed_b, {outputs, positions, patch}, {second, 0, patch, 1, {0, weights_step}},
        {first,
         0,
         conv.last_in ? 1 : pixels,
         conv.last_in ? patch : 1,
         {patches.all_channels * pixels, input_step}},
        positions, {all_outputs * positions, outputs * positions});
  }
  if (!is_pointwise(conv) || !(conv.last_in || patches.role == Role::transposed_b))
    matmul.patches = patches;
  drop_single_batches(matmul);
  return matmul;
}

}  // namespace jit::codegen
