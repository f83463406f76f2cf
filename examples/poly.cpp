// Traces x + x*x + x*x*x, shows the one kernel that it becomes, and times it.
// Usage: poly [SIDE], for a tensor of SIDE x SIDE.

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <jit/jit.h>

namespace {

/// On tensors and on floats alike.
template <class T>
T poly(T x) {
  return x + x * x + x * x * x;
}

float value_at(std::int64_t i) { return static_cast<float>(i % 4001 - 2000) / 1000; }

jit::Tensor make_input(std::int64_t side) {
  const jit::Tensor host = jit::empty({side, side}, jit::float32, jit::Device::cpu());
  auto* values = static_cast<float*>(host.data());
  for (std::int64_t i = 0; i < side * side; ++i) values[i] = value_at(i);
  return host.to(jit::default_device());
}

std::int64_t count_wrong(const jit::Tensor& y) {
  const jit::Tensor host = y.to(jit::Device::cpu());
  const auto* values = static_cast<const float*>(host.data());
  std::int64_t wrong = 0;
  for (std::int64_t i = 0, count = y.size().value(); i < count; ++i)
    wrong += values[i] != poly(value_at(i));
  return wrong;
}

template <class Function>
double steady_ms(const Function& f, const jit::Tensor& x) {
  for (int step = 0; step < 12; ++step) f(x);
  return f.report().steps.step_ms.median;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::int64_t side = argc > 1 ? std::strtoll(argv[1], nullptr, 10) : 10000;
  const jit::Tensor x = make_input(side);

  const auto fused = jit::trace(poly<jit::Tensor>, {.name = "poly"});
  const std::int64_t wrong = count_wrong(fused(x));
  std::cout << fused.dump(jit::Stage::fused) << '\n'
            << wrong << " of " << x.size() << " results differ from plain C++\n\n";

  const double fused_ms = steady_ms(fused, x);
  const double copy_ms = steady_ms(jit::trace([](jit::Tensor t) { return t; }), x);
  const double unfused_ms = steady_ms(jit::trace(poly<jit::Tensor>, {.fuse = false}), x);
  std::cout << fused.report() << '\n';

  const double megabytes = 2.0 * sizeof(float) * static_cast<double>(side * side) / 1e6;
  std::printf("fused       %8.2f ms  %6.1f GB/s\n", fused_ms, megabytes / fused_ms);
  std::printf("plain copy  %8.2f ms  %6.1f GB/s\n", copy_ms, megabytes / copy_ms);
  std::printf("unfused     %8.2f ms  %6.1f times as long\n", unfused_ms, unfused_ms / fused_ms);
  return wrong == 0 ? 0 : 1;
} catch (const jit::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
