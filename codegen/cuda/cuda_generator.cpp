#include "codegen/cuda/cuda_generator.h"

#include "codegen/cuda/emit_kernel.h"
#include "codegen/cuda/nvrtc.h"
#include "codegen/cuda/prelude.h"

namespace jit::codegen::cuda {
namespace {

class CudaUnit final : public Unit {
 public:
  CudaUnit(const Gpu& gpu, std::span<const NamedKernel> kernels) : architecture_(gpu.architecture) {
    std::string functions;
    for (const NamedKernel& kernel : kernels)
      kernels_.push_back(emit_kernel(kernel, gpu, functions));
    source_ = prelude_for(functions) + functions;
  }

  std::string source() override { return source_; }

  std::string assembly() override {
    const NvrtcOutput output = run_nvrtc(source_, architecture_);
    return fmt::format("/*\n{}*/\n{}", output.log, output.ptx);
  }

  Compiled compile() override {
    NvrtcOutput output = run_nvrtc(source_, architecture_);
    if (output.is_ptx) output.ptx.clear();
    return {{std::move(output.code), {}, output.is_ptx, std::move(output.ptx)},
            std::move(kernels_)};
  }

 private:
  int architecture_;
  std::string source_;
  std::vector<Plan::Kernel> kernels_;
};

class CudaGenerator final : public Generator {
 public:
  explicit CudaGenerator(const Gpu& gpu) : gpu_(gpu) {}

  // NVRTC's major version is fixed by the build. Its minor one is left out, since asking for it
  // would load NVRTC, which takes far longer than a cache hit.
  std::string identity() const override {
    return fmt::format("sm_{} {}", gpu_.architecture, gpu_.narrow_index_limit);
  }

  Lowering lowering(bool fast_math) const override {
    // cuBLASLt does not say what its ReLU makes of NaN. On sm_90 it has been seen to keep it.
    return {.contracts = fast_math,
            .converts_to_bf16 = gpu_.architecture >= 80,
            .library_adds_bias = true,
            .library_has_relu = gpu_.architecture == 90};
  }

  std::unique_ptr<Unit> emit(std::span<const NamedKernel> kernels,
                             std::span<const Plan::Routine> /*routines*/) const override {
    return std::make_unique<CudaUnit>(gpu_, kernels);
  }

 private:
  Gpu gpu_;
};

}  // namespace

std::unique_ptr<Generator> make_generator(const Gpu& gpu) {
  return std::make_unique<CudaGenerator>(gpu);
}

}  // namespace jit::codegen::cuda
