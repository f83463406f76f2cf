// Compiling ahead, and running on memory that the program owns.

#include <iostream>
#include <vector>

#include <jit/jit.h>

int main() {
  const auto smooth = jit::trace(
      [](jit::Tensor x) {
        return (x[jit::Slice{0, -2}] + x[jit::Slice{1, -1}] + x[jit::Slice{2}]) / 3;
      },
      {.name = "smooth"});

  // One program for every length. Nothing compiles after this line.
  const jit::Program program =
      smooth.compile(jit::Spec{jit::float32, {"length"}}, jit::Target::cpu());

  const std::vector<float> signal{0, 3, 0, 6, 0, 9};
  std::vector<float> smoothed(signal.size() - 2);
  program.call_into({jit::from_blob(smoothed.data(), jit::float32, {smoothed.size()})},
                    {jit::from_blob(signal.data(), jit::float32, {signal.size()})});

  for (const float value : smoothed) std::cout << value << ' ';
  std::cout << "\n\n" << program.dump(jit::Stage::fused) << '\n' << program.dump(jit::Stage::plan);
}
