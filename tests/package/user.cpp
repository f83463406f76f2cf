#include <iostream>

#include <jit/jit.h>

struct Pair {
  jit::Tensor x, scale;
};
JIT_STRUCT(Pair, x, scale)

// It is destroyed after main has returned, and must still be able to compile.
struct Late {
  ~Late() {
    std::cout << "late " << (jit::exp(jit::zeros({1})) + jit::ones({1})).item<int>() << '\n';
  }
} late;

int main() {
  auto f = jit::trace([](jit::Tensor x) { return x + x * x + x * x * x; });
  auto g = jit::trace(
      [&](Pair p, jit::Static<bool> negate) { return f(p.x) * (negate ? -p.scale : p.scale); },
      {.name = "g"});
  const jit::Tensor x = jit::tensor(std::vector<float>{1, 2, 3, 4}, {2, 2});
  for (const float value : g({x, 2}, true).to_vector<float>()) std::cout << value << ' ';
  try {
    x + jit::ones({3});
  } catch (const jit::Error& error) {
    std::cout << error.what() << '\n';
  }
}
