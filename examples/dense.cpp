// A transformer block whose batch size and sequence length vary, compiled once.

#include <cmath>
#include <iostream>

#include <jit/jit.h>

constexpr int kWidth = 32;
constexpr int kHeads = 4;
constexpr int kDepth = kWidth / kHeads;

struct Block {
  jit::Tensor qkv, up, down, scale, bias;
};
JIT_STRUCT(Block, qkv, up, down, scale, bias)

jit::Tensor causal_attention(const jit::Tensor& x, const jit::Tensor& weights) {
  const jit::Dim batch = x.shape()[0];
  const jit::Dim length = x.shape()[1];
  const auto qkv =
      jit::unstack(jit::matmul(x, weights).reshape({batch, length, 3, kHeads, kDepth}), 2);
  const jit::Tensor scores = jit::einsum("bihd,bjhd->bhij", qkv[0], qkv[1]) / std::sqrt(kDepth);
  const jit::Tensor is_past = jit::tril(jit::ones({length, length}, jit::bool_));
  const jit::Tensor attention = jit::nn::softmax(jit::where(is_past, scores, -INFINITY));
  return jit::einsum("bhij,bjhd->bihd", attention, qkv[2]).reshape(x.shape());
}

jit::Tensor forward(const Block& block, jit::Tensor x) {
  x += causal_attention(jit::nn::layer_norm(x, block.scale, block.bias), block.qkv);
  return x + jit::nn::linear(jit::nn::gelu(jit::nn::linear(x, block.up)), block.down, block.bias);
}

jit::Tensor wavy(int rows, int columns) {
  return jit::sin(jit::square(jit::arange(rows * columns))).reshape({rows, columns}) / 4;
}

int main() {
  const auto f =
      jit::trace(forward, {.name = "block",
                           .symbolic_axes = {{.argument = 1, .axis = 0, .name = "batch"},
                                             {.argument = 1, .axis = 1, .name = "length"}}});
  const Block block{wavy(kWidth, 3 * kWidth), wavy(kWidth, 4 * kWidth), wavy(4 * kWidth, kWidth),
                    jit::ones({kWidth}), jit::zeros({kWidth})};

  // A token sees only those before it, so the third one's output is the same at every length.
  for (const auto& [batch, length] : {std::pair(1, 3), {5, 7}, {2, 20}}) {
    const jit::Tensor y = f(block, wavy(batch * length, kWidth).reshape({batch, length, -1}));
    std::cout << y.shape() << ": " << y[{0, 2, 0}].item<float>() << '\n';
  }
  std::cout << '\n' << f.report();
}
