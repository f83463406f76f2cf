// Loading modules, and questions about their kernels.
#include <algorithm>

#include "sim/driver/ordering.h"
#include "sim/interpreter/decoder.h"
#include "sim/memory/access.h"
#include "sim/ptx/parser.h"

namespace fusejit::sim {
namespace {

void check_compatible(const Image& image, const Program& program, int capability) {
  const int built_for = image.cubin_architecture.value_or(program.target);
  const bool same_family = !image.cubin_architecture || built_for / 10 == capability / 10;
  if (built_for > capability || !same_family || (program.exact_target && built_for != capability)) {
    refuse(image.cubin_architecture ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_PTX,
           "code for sm_{} does not run on compute capability {}", built_for, capability);
  }
  const int toolkit = program.major_version + 4;  // PTX 9 came with CUDA 13
  if (toolkit > read_driver_version() / 1000) {
    refuse(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "code from CUDA {} needs a newer driver", toolkit);
  }
}

VariableAddresses allocate_variables(const Program& program, Module& module) {
  VariableAddresses addresses;
  for (const Variable& variable : program.variables) {
    if (variable.space != Space::kGlobal && variable.space != Space::kConst) continue;
    if (variable.size == 0) refuse(CUDA_ERROR_INVALID_PTX, "{} has no size", variable.name);
    const Allocation& allocation =
        driver().memory.allocate(Allocation::Kind::kModuleVariable, module.context, variable.size);
    std::ranges::copy(variable.initial, allocation.data.get());
    module.variables.push_back(allocation.base);
    addresses[variable.name] = allocation.base;
  }
  return addresses;
}

void add_functions(const Program& program, const Image& image, Module& module) {
  const VariableAddresses addresses = allocate_variables(program, module);
  for (const Routine& routine : program.routines) {
    if (!routine.is_kernel) continue;
    const std::string name(routine.name);
    Function function = {
        module.context, module.ptx, decode_kernel(program, routine, addresses), program.target, {}};
    if (function.kernel.shared_bytes > kMaxSharedBytes ||
        function.kernel.parameter_bytes > kMaxParameterBytes) {
      refuse(CUDA_ERROR_INVALID_PTX, "kernel {} has too much shared memory, or too many parameters",
             name);
    }
    if (image.resources.contains(name)) function.resources = image.resources.at(name);
    module.functions[name] = driver().functions.add(std::move(function));
  }
}

void discard(const Module& module) {
  for (const uint64_t base : module.variables) driver().memory.free(base);
  for (const auto& [name, function] : module.functions) driver().functions.remove(function);
}

Module& find_current_module(CUmodule handle) {
  Module& module = driver().modules.at(handle);
  if (module.context != current_context()) {
    refuse(CUDA_ERROR_INVALID_HANDLE, "the module belongs to a context that is not current");
  }
  return module;
}

const Resources& resources_of(const Function& function) {
  if (!function.resources) refuse(CUDA_ERROR_NOT_SUPPORTED, "only a CUBIN tells this attribute");
  return *function.resources;
}

int function_attribute(const Function& function, CUfunction_attribute attribute) {
  const auto shared_bytes = static_cast<int>(function.kernel.shared_bytes);
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return function.max_threads();
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return kMaxSharedBytes - shared_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return resources_of(function).local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return resources_of(function).registers;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return function.target;
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, "unknown function attribute {}",
             static_cast<int>(attribute));
  }
}

}  // namespace

int Function::max_threads() const {
  uint64_t threads = kMaxThreadsPerBlock;
  if (kernel.max_block) threads = std::min(threads, volume(*kernel.max_block));
  if (resources && resources->registers > 0) {
    const int registers = (resources->registers + 7) / 8 * 8;  // they come in eights
    threads =
        std::min<uint64_t>(threads, kMaxRegistersPerBlock / registers / kWarpSize * kWarpSize);
  }
  return static_cast<int>(threads);
}

extern "C" {

CUresult cuModuleLoadData(CUmodule* handle, const void* data) {
  return call(Needs::kHealth, [&] {
    CUmodule& result = output(handle);
    require(data != nullptr, "the image must not be null");
    CUcontext context = current_context();
    if (driver().planned_failures[kFusejitSimModuleLoad].strikes())
      throw Error{CUDA_ERROR_OUT_OF_MEMORY};
    Image image = read_image(data);
    Module module = {context, std::make_shared<const std::string>(std::move(image.ptx))};
    const Program program = parse_ptx(*module.ptx);
    check_compatible(image, program, device_of(context).capability);
    try {
      add_functions(program, image, module);
    } catch (const Error&) {
      discard(module);
      throw;
    }
    result = driver().modules.add(std::move(module));
    ++driver().counters.module_loads;
  });
}

// Like freeing memory, it first waits for the context's work.
CUresult cuModuleUnload(CUmodule handle) {
  return call(Needs::kCleanUp, [&] {
    const Module& module = find_current_module(handle);
    check_safe_during_capture();
    wait_for_context(module.context);
    discard(module);
    driver().modules.remove(handle);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  return call(Needs::kHealth, [&] {
    require(name != nullptr, "the name must not be null");
    const Module& module = find_current_module(handle);
    if (!module.functions.contains(name)) throw Error{CUDA_ERROR_NOT_FOUND};
    output(function) = module.functions.at(name);
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return call(Needs::kHealth, [&] {
    output(value) = function_attribute(driver().functions.at(function), attribute);
  });
}

}  // extern "C"

}  // namespace fusejit::sim
