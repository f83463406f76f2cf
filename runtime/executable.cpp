#include "runtime/executable.h"

namespace jit::runtime {
namespace {

std::uint64_t word(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

}  // namespace

Executable::Executable(std::shared_ptr<const Plan> plan, std::shared_ptr<Backend> backend,
                       std::span<const Array> constants)
    : plan_(std::move(plan)),
      backend_(std::move(backend)),
      code_(backend_->load(*plan_, constants)) {}

[[gnu::always_inline]] inline std::shared_ptr<Storage> Executable::place_buffers(
    const Binding& binding, std::span<const Array* const> inputs, std::span<Array> outputs,
    SmallVector<std::uint64_t>& buffers) const {
  for (const Array* input : inputs) {
    buffers.push_back(input->is_number() ? input->number_bits : word(input->data));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].storage == nullptr) {
      const DType dtype = plan_->buffers[buffers.size()].dtype;
      outputs[i] = Array::allocate(backend_, dtype, binding.output_shapes[i]);
    }
    buffers.push_back(word(outputs[i].data));
  }
  std::shared_ptr<Storage> temporaries;
  if (!binding.temporary_offsets.empty()) {
    temporaries = std::make_shared<Storage>(backend_, binding.temporary_bytes);
  }
  for (const std::size_t offset : binding.temporary_offsets) {
    buffers.push_back(word(temporaries->address() + offset));
  }
  return temporaries;
}

void Executable::run_once(const Binding& binding, std::span<const Array* const> inputs,
                          std::span<Array> outputs) const {
  SmallVector<std::uint64_t> buffers;
  const std::shared_ptr<Storage> temporaries = place_buffers(binding, inputs, outputs, buffers);
  backend_->run_once({code_, binding, buffers, inputs, outputs, temporaries,
                      std::make_shared<Timings>(), nullptr});
}

void Executable::run(const Binding& binding, std::span<const Array* const> inputs,
                     std::span<Array> outputs, const std::shared_ptr<Timings>& timings,
                     Clock::time_point call_start, SourceLine call, Watcher* watcher) const {
  SmallVector<std::uint64_t> buffers;
  const std::shared_ptr<Storage> temporaries = place_buffers(binding, inputs, outputs, buffers);
  std::shared_ptr<const IndexChecks> checks;
  if (!plan_->checks.empty()) {
    checks = std::make_shared<IndexChecks>(backend_->index_reports(plan_->checks.size()),
                                           binding.checked_sizes, check_lines_, call);
    for (const IndexReport* report = checks->reports.get();
         const Plan::Check& check : plan_->checks)
      buffers[check.buffer] = word(report++);
  }

  const Clock::time_point start = Clock::now();
  backend_->run({code_, binding, buffers, inputs, outputs, temporaries, timings, checks, watcher});
  const Clock::time_point end = Clock::now();
  timings->add(backend_->is_synchronous() ? std::optional(milliseconds(end - start)) : std::nullopt,
               milliseconds(end - call_start));
}

}  // namespace jit::runtime
