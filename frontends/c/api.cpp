// The functions of jit/runtime.h.

#include "frontends/c/tensors.h"
#include "runtime/cuda/devices.h"
#include "runtime/exported/choice.h"
#include "runtime/ranks/launcher.h"
#include "runtime/settings.h"

using namespace jit;
using c::guarded;
using c::with_status;

struct fusejit_program : c::Program {  // NOLINT(readability-identifier-naming)
  using Program::Program;
};

namespace {

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail("{} is NULL", name);
  return *pointer;
}

c::Tensors listed(const fusejit_tensor* tensors, std::size_t count, const char* name) {
  return count == 0 ? c::Tensors() : c::Tensors(&required(tensors, name), count);
}

Device any_device(std::span<const Plan> plans) {
  std::vector<Device> gpus;
  if (std::ranges::any_of(plans, [](const Plan& plan) { return Target(plan.target).is_cuda(); })) {
    // With no GPU, asking for the first tells why.
    const int count = std::max<int>(runtime::cuda::survey().gpus.size(), 1);
    for (int index = 0; index < count; ++index) gpus.push_back(Device::cuda(index));
    if (has_collectives(plans[0])) gpus = {gpus[runtime::ranks::local_rank() % count]};
  }
  return runtime::exported::choose_device(plans, gpus);
}

}  // namespace

size_t fusejit_itemsize(fusejit_dtype dtype) {
  const std::optional<DType> known = c::dtype_from(dtype);
  return known ? itemsize(*known) : 0;
}

fusejit_status fusejit_load(const char* path, const char* device, fusejit_program** program) {
  return guarded(FUSEJIT_INVALID_ARGUMENT, [&] {
    required(program, "program") = nullptr;
    required(path, "path");
    const std::optional<std::string> name =
        device != nullptr ? std::optional<std::string>(device) : os::environment("FUSEJIT_DEVICE");
    std::optional<Device> chosen;
    if (name) chosen = Device::parse(*name);
    // On Windows, plain characters would not be taken for UTF-8.
    const std::filesystem::path file = reinterpret_cast<const char8_t*>(path);
    runtime::exported::Contents contents;
    with_status(FUSEJIT_CANNOT_READ, [&] { contents = runtime::exported::read(file); });
    with_status(FUSEJIT_UNSUPPORTED_MACHINE, [&] {
      if (!chosen) chosen = any_device(contents.plans);
      runtime::backend_for(*chosen);
    });
    with_status(FUSEJIT_DEVICE_ERROR, [&] { *program = new fusejit_program(contents, *chosen); });
  });
}

void fusejit_free(fusejit_program* program) { delete program; }

const char* fusejit_device(const fusejit_program* program) {
  return program != nullptr ? program->device_name().c_str() : nullptr;
}

const char* fusejit_target(const fusejit_program* program) {
  return program != nullptr ? program->plan().target.c_str() : nullptr;
}

size_t fusejit_input_count(const fusejit_program* program) {
  return program != nullptr ? program->inputs().size() : 0;
}

size_t fusejit_output_count(const fusejit_program* program) {
  return program != nullptr ? program->outputs().size() : 0;
}

const fusejit_port* fusejit_input(const fusejit_program* program, size_t index) {
  return index < fusejit_input_count(program) ? &program->inputs()[index] : nullptr;
}

const fusejit_port* fusejit_output(const fusejit_program* program, size_t index) {
  return index < fusejit_output_count(program) ? &program->outputs()[index] : nullptr;
}

fusejit_status fusejit_output_shape(fusejit_program* program, const fusejit_tensor* inputs,
                                    size_t input_count, size_t output, int64_t* shape) {
  return guarded(FUSEJIT_INVALID_ARGUMENT, [&] {
    const runtime::Extents sizes =
        required(program, "program").output_shape(listed(inputs, input_count, "inputs"), output);
    if (!sizes.empty()) std::ranges::copy(sizes, &required(shape, "shape"));
  });
}

fusejit_status fusejit_run(fusejit_program* program, const fusejit_tensor* inputs,
                           size_t input_count, const fusejit_tensor* outputs, size_t output_count,
                           void* stream) {
  return guarded(FUSEJIT_INVALID_ARGUMENT, [&] {
    required(program, "program")
        .run(listed(inputs, input_count, "inputs"), listed(outputs, output_count, "outputs"),
             stream);
  });
}

fusejit_status fusejit_wait(fusejit_program* program) {
  return guarded(FUSEJIT_INVALID_ARGUMENT, [&] {
    required(program, "program");
    with_status(FUSEJIT_DEVICE_ERROR, [&] { program->wait(); });
  });
}

fusejit_status fusejit_set_threads(int32_t threads) {
  return guarded(FUSEJIT_INVALID_ARGUMENT, [&] { runtime::set_thread_count(threads); });
}
