// run-cached-plan DEVICE: runs the only Plan in the disk cache on 0, 1, 2, 3. It links the runtime
// alone, to show that running needs no LLVM.

#include <iostream>

#include "runtime/disk_cache.h"
#include "runtime/executable.h"
#include "runtime/settings.h"

int main(int /*argc*/, char** argv) {
  using namespace jit::runtime;
  const std::filesystem::directory_iterator entries(cache_dir().value() / "plans");
  const auto plan = std::make_shared<jit::Plan>(disk_cache::load(entries->path().stem()).value());
  const std::shared_ptr<Backend> device = backend_for(jit::Device::parse(argv[1]));
  const Executable executable(plan, device);

  std::array<float, 4> values{0, 1, 2, 3};
  const Array input = Array::allocate(device, jit::float32, {4});
  device->upload(input.data, values.data(), sizeof values);
  const std::array inputs{&input};
  std::array<Array, 1> outputs;
  executable.run(std::get<Binding>(jit::runtime::bind(*plan, inputs)), inputs, outputs,
                 std::make_shared<Timings>(), Clock::now());
  device->download(values.data(), outputs[0].data, sizeof values);
  for (const float value : values) std::cout << value << ' ';
}
