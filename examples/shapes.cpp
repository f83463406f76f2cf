// What recompiles and what does not: sizes, numbers, structs and static values.

#include <iostream>

#include <jit/jit.h>

struct Affine {
  jit::Tensor scale, shift;
};
JIT_STRUCT(Affine, scale, shift)

int main() {
  const auto layer = jit::trace(
      [](const Affine& affine, jit::Tensor x, jit::Tensor limit, jit::Static<bool> clipped) {
        const jit::Tensor y = x * affine.scale + affine.shift;
        return clipped ? jit::clip(y, -limit, limit) : y;
      },
      {.name = "layer", .symbolic_axes = {{.argument = 1, .axis = 0, .name = "batch"}}});

  // A hundred batch sizes and limits: one compilation.
  const Affine affine{jit::linspace(1, 4, 4), jit::full({4}, 0.5)};
  for (int batch = 0; batch < 100; ++batch) layer(affine, jit::ones({batch, 4}), 0.1 * batch, true);

  // A static value is part of the signature: one more.
  std::cout << layer(affine, jit::ones({2, 4}), 3.0, false) << "\n\n" << layer.report();
}
