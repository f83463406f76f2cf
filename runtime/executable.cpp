#include "runtime/executable.h"

#include "base/small_vector.h"

namespace jit::runtime {

Executable::Executable(std::shared_ptr<const Plan> plan, std::shared_ptr<Backend> backend)
    : plan_(std::move(plan)), backend_(std::move(backend)), code_(backend_->load(*plan_)) {}

void Executable::run(const Binding& binding, std::span<const Array* const> inputs,
                     std::span<Array> outputs, const std::shared_ptr<Timings>& timings,
                     Clock::time_point call_start) const {
  const auto word = [](const std::byte* address) {
    return reinterpret_cast<std::uintptr_t>(address);
  };
  SmallVector<std::uint64_t> buffers;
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

  const Clock::time_point start = Clock::now();
  backend_->run({code_, binding, buffers, inputs, outputs, temporaries, timings});
  const Clock::time_point end = Clock::now();
  timings->add(backend_->is_synchronous() ? std::optional(milliseconds(end - start)) : std::nullopt,
               milliseconds(end - call_start));
}

}  // namespace jit::runtime
