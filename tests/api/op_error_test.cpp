#include "api/op_check.h"

namespace jit::test {
namespace {

/// The error is the same outside a trace and inside.
void expect_error(const std::function<void(const Tensor&)>& op, const std::string& cause,
                  const std::string& place) {
  const auto traced = trace([&](const Tensor& x) {
    op(x);
    return x;
  });
  const Tensor x = counting({2, 3});
  EXPECT_EQ(error_of([&] { op(x); }), cause + " (at " + place + ")");
  EXPECT_EQ(error_of([&] { traced(x); }), cause + " (at " + place + ")");
}

#define EXPECT_ERROR(op, cause) expect_error([](const Tensor& x) { op; }, cause, line())

TEST(OpErrors, NameTheAxisAndTheShape) {
  EXPECT_ERROR(sum(x, 2), "sum: axis 2 is out of range for shape [2, 3]");
  EXPECT_ERROR(x.var(-3), "var: axis -3 is out of range for shape [2, 3]");
  EXPECT_ERROR(max(x, {1, -1}), "max: axis 1 is repeated, for shape [2, 3]");
  EXPECT_ERROR(cumulative_sum(x), "cumulative_sum: needs an axis for shape [2, 3]");
  EXPECT_ERROR(nn::softmax(x, 2), "softmax: axis 2 is out of range for shape [2, 3]");
  EXPECT_ERROR(permute_dims(x, {1}), "permute_dims: [1] does not name each axis of shape [2, 3]");
  EXPECT_ERROR(matrix_transpose(x[0]), "matrix_transpose: needs at least 2 axes, got shape [3]");
  EXPECT_ERROR(moveaxis(x, {0, 1}, 0),
               "moveaxis: the axes [0, 1] and their destinations [0] differ in number");
  EXPECT_ERROR(expand_dims(x, 3),
               "expand_dims: axis 3 is out of range for shape [2, 3] with 1 more");
  EXPECT_ERROR(squeeze(x, 0), "squeeze: axis 0 of shape [2, 3] does not have size 1");
  EXPECT_ERROR(roll(x, {1, 2, 3}, {0, 1}), "roll: 3 shifts for the axes [0, 1]");
}

TEST(OpErrors, OfSizes) {
  EXPECT_ERROR(Tensor y = x; y += x.reshape({6}), "add: shapes [2, 3] and [6] do not broadcast");
  EXPECT_ERROR(
      x.reshape({4, -1}),
      "reshape: cannot turn shape [2, 3] into [4, -1]: the number of elements would change");
  EXPECT_ERROR(x.reshape({-1, -1}),
               "reshape: cannot turn shape [2, 3] into [-1, -1]: only one size can be -1");
  EXPECT_ERROR(x.reshape({-2, -3}),
               "reshape: cannot turn shape [2, 3] into [-2, -3]: a size is negative");
  EXPECT_ERROR(
      x.reshape({0, -1}),
      "reshape: cannot turn shape [2, 3] into [0, -1]: beside a 0, the -1 could be any size");
  EXPECT_ERROR(split(x, 2, 1), "split: axis 1 of shape [2, 3] does not divide into 2 equal parts");
  EXPECT_ERROR(split(x[Slice{2}], INT64_MAX),
               "split: 9223372036854775807 parts are too many; the limit is 16777216");
  EXPECT_ERROR(split(x, 0), "split: the number of parts must be positive, got 0");
  EXPECT_ERROR(
      concat({x, x[0]}),
      "concat: tensor 0 has shape [2, 3] and tensor 1 has [3], but they may differ only on axis 0");
  EXPECT_ERROR(stack({x, x, x[0]}),
               "stack: tensor 0 has shape [2, 3] and tensor 2 has [3], but they must be equal");
  EXPECT_ERROR(concat(unstack(x[Slice{2}])), "concat: needs at least one tensor");
  EXPECT_ERROR(pad(x, -1), "pad: a width cannot be negative, got -1 on axis 0");
  EXPECT_ERROR(pad(x[0], {{1, 1}, {1, 1}}), "pad: 2 pairs of widths for shape [3]");
  EXPECT_ERROR(tile(x, {-1}), "tile: a count cannot be negative, got -1");
  EXPECT_ERROR(broadcast_arrays({x, x[{ellipsis, 0}]}),
               "broadcast_arrays: shapes [2, 3] and [2] do not broadcast");
}

TEST(OpErrors, OfIndices) {
  EXPECT_ERROR(take(x, x[0], 1), "take: the indices must be integers, got f32[3]");
  EXPECT_ERROR(one_hot(x > 0, 2), "one_hot: the indices must be integers, got bool[2, 3]");
  EXPECT_ERROR(take_along_axis(x, argmax(x, 1)),
               "take_along_axis: shape [2, 3] and indices of shape [2] need as many axes, which "
               "broadcast on all but axis 1");
  EXPECT_ERROR(scatter(x, 0, x, 0),
               "scatter: for axis 0 of shape [2, 3], the updates' shape [2, 3] does not broadcast "
               "to [1, 3]");
  EXPECT_ERROR(scatter_add(argmax(x, 0), 0, 0.5),
               "scatter_add: updates of f32 do not fit a tensor of i64; cast them with astype");
}

TEST(OpErrors, OfContractions) {
  EXPECT_ERROR(matmul(x, x),
               "matmul: shapes [2, 3] and [2, 3] do not match: the inner sizes are 3 and 2");
  EXPECT_ERROR(matmul(x, 2),
               "matmul: shapes [2, 3] and [] do not match: each needs an axis; scale with *");
  EXPECT_ERROR(
      matmul(x.reshape({2, 3, 1}), x.reshape({3, 1, 2})),
      "matmul: shapes [2, 3, 1] and [3, 1, 2] do not match: the batch axes do not broadcast");
  EXPECT_ERROR(vecdot(x, x.reshape({6, 1})),
               "vecdot: shapes [2, 3] and [6, 1] do not match: the inner sizes are 3 and 1");
  EXPECT_ERROR(tensordot(x, x, 3), "tensordot: cannot contract 3 axes of shapes [2, 3] and [2, 3]");
  EXPECT_ERROR(einsum("ij,jk", x, x),
               "einsum: axis 0 of operand 1, of shape [2, 3], does not match the size [3] that 'j' "
               "has before it");
  EXPECT_ERROR(einsum("ij,jk", x), R"(einsum: "ij,jk" has terms for 2 operands, got 1)");
  EXPECT_ERROR(einsum("ijk...", x),
               R"(einsum: "ijk..." names 3 axes of operand 0, which has shape [2, 3])");
  EXPECT_ERROR(einsum("ij->k", x), R"(einsum: 'k' is in the output of "ij->k", but in no operand)");
  EXPECT_ERROR(einsum("ij->ii", x), R"(einsum: 'i' is repeated in the output of "ij->ii")");
  EXPECT_ERROR(einsum("...j->j", x),
               R"(einsum: the output of "...j->j" needs an ellipsis, which stands for 1 axes)");
  EXPECT_ERROR(einsum("ij->i,j", x),
               R"(einsum: at position 5 of "ij->i,j": there can be only one output)");
  EXPECT_ERROR(
      einsum("i..", x),
      R"(einsum: at position 1 of "i..": expected a letter from a to z or A to Z, ",", "..." or "->")");
}

TEST(OpErrors, OfLayersNameTheLayer) {
  EXPECT_ERROR(nn::linear(x, x),
               "linear: shapes [2, 3] and [2, 3] do not match: the inner sizes are 3 and 2");
  EXPECT_ERROR(nn::linear(x, x[0], x), "linear: shape [2, 3] does not broadcast to [2]");
  EXPECT_ERROR(nn::gelu(x, "erf"), R"(gelu: approximate must be "none" or "tanh", got "erf")");
  EXPECT_ERROR(
      nn::layer_norm(x, x[{ellipsis, 0}]),
      "layer_norm: a scale or bias of shape [2] does not match the last axes of shape [2, 3]");
  EXPECT_ERROR(nn::rms_norm(x, x[0], x[1]), "rms_norm: eps must have no axes, got shape [3]");
  EXPECT_ERROR(nn::cross_entropy(x, argmax(x, 0)),
               "cross_entropy: logits of shape [2, 3], with the classes on axis 1, need labels of "
               "shape [2], got i64[3]");
  EXPECT_ERROR(nn::cross_entropy(x, x, 2),
               "cross_entropy: label_smoothing must be from 0 to 1, got 2");
  EXPECT_ERROR(nn::binary_cross_entropy_with_logits(x, x[0]),
               "binary_cross_entropy_with_logits: the logits have shape [2, 3] and the targets "
               "[3], but they must be equal");
}

}  // namespace
}  // namespace jit::test
