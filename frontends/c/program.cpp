#include "frontends/c/program.h"

#include "frontends/c/tensors.h"
#include "runtime/cuda/devices.h"
#include "runtime/direct_outputs.h"
#include "runtime/exported/choice.h"

namespace jit::c {
namespace {

using runtime::Array;

constexpr std::size_t kMaxBindings = 128;
constexpr std::size_t kMaxUnchecked = 1024;

std::vector<Array> moved_to(const std::shared_ptr<runtime::Backend>& backend,
                            std::vector<Array> arrays) {
  for (Array& array : arrays) {
    if (array.device() == backend->device()) continue;
    Array copy = Array::allocate(backend, array.dtype, array.shape);
    backend->upload(copy.data, array.data, array.dense_bytes());
    array = std::move(copy);
  }
  return arrays;
}

std::vector<const Array*> pointers_to(std::span<const Array> arrays) {
  std::vector<const Array*> pointers(arrays.size());
  std::ranges::transform(arrays, pointers.begin(), [](const Array& array) { return &array; });
  return pointers;
}

}  // namespace

Program::Program(const runtime::exported::Contents& contents, Device device)
    : labels_(contents.labels()),
      backend_(runtime::backend_for(device)),
      device_name_(to_string(device)),
      loaded_(std::make_shared<Plan>(runtime::exported::choose_plan(contents.plans, device)),
              labels_, device, moved_to(backend_, contents.captures)) {
  shapes_.reserve(labels_.inputs.size() + labels_.outputs.size());
  for (int i = 0; const std::string& name : labels_.inputs) add_port(name, plan().buffers[i++]);
  for (int i = plan().input_count; const std::string& name : labels_.outputs)
    add_port(name, plan().buffers[i++]);
}

void Program::add_port(const std::string& name, const Plan::Buffer& buffer) {
  runtime::Extents& shape = shapes_.emplace_back();
  for (const Size& size : buffer.shape) shape.push_back(size.constant().value_or(-1));
  ports_.push_back(
      {name.c_str(), code_of(buffer.dtype), static_cast<int>(shape.size()), shape.data()});
}

std::vector<Array> Program::describe_inputs(const Listed& inputs) const {
  std::vector<Array> arrays(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr) fail("the input {} is missing", ports_[i].name);
    arrays[i] = describe(*inputs[i], ports_[i].name, backend_);
    // Here a number is a tensor like any other, so its dtype is what an error should name.
    if (inputs[i]->dtype != ports_[i].dtype)
      fail("{} is {}, not {}", ports_[i].name, arrays[i].dtype, plan().buffers[i].dtype);
    if (plan().buffers[i].is_number) arrays[i].storage = nullptr;
  }
  return arrays;
}

std::shared_ptr<const Program::Bound> Program::bind(std::span<const Array> inputs) {
  runtime::Extents key;
  for (const Array& input : inputs) {
    key.insert(key.end(), input.shape.begin(), input.shape.end());
    key.push_back(-1);
  }
  const std::lock_guard lock(mutex_);
  if (const auto found = bindings_.find(key); found != bindings_.end()) return found->second;
  auto fit = loaded_.bind(pointers_to(inputs));
  if (const auto* mismatch = std::get_if<runtime::Mismatch>(&fit))
    fail("{}", explain(*mismatch, labels_));
  if (bindings_.size() >= kMaxBindings) bindings_.clear();
  return bindings_[key] =
             std::make_shared<Bound>(Bound{std::get<runtime::Binding>(std::move(fit))});
}

runtime::Extents Program::output_shape(Tensors inputs, std::size_t output) {
  if (output >= outputs().size())
    fail("there is no output {}: it has {}", output, outputs().size());
  return bind(describe_inputs(by_port(inputs, this->inputs(), "input")))
      ->binding.output_shapes[output];
}

bool Program::lend(const fusejit_tensor& tensor, const char* name, Array& array) const {
  const bool is_on_gpu = tensor.on_device != 0 && backend_->device().is_cuda();
  if (array.element_count() > 0 && tensor.data == nullptr) fail("the data of {} is NULL", name);
  if (tensor.on_device != 0 && !is_on_gpu)
    fail("{} is said to be on a device, but the program runs on the CPU", name);
  if (array.is_number()) {
    if (is_on_gpu) fail("{} was traced as a number, and must be in the host's memory", name);
    array.number_bits = Scalar::load(array.dtype, tensor.data).bits();
    return true;
  }
  if (!is_on_gpu && backend_->device().is_cuda()) return false;
  if (array.element_count() > 0) backend_->check_borrowed(tensor.data, array.dtype);
  array.data = static_cast<std::byte*>(tensor.data);
  return true;
}

void Program::run(Tensors inputs, Tensors outputs, void* stream) {
  const Listed given = by_port(inputs, this->inputs(), "input");
  const Listed wanted = by_port(outputs, this->outputs(), "output");
  std::vector<Array> arguments = describe_inputs(given);
  const std::shared_ptr<const Bound> bound = bind(arguments);
  if (stream != nullptr && backend_->device().is_cpu()) fail("the CPU has no streams");
  const std::shared_ptr<void> scope =
      stream != nullptr ? runtime::cuda::enter_stream(backend_->device().index(), stream) : nullptr;

  std::vector<Array> lent(wanted.size());
  std::vector<const Array*> places(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == nullptr) continue;
    const fusejit_port& port = this->outputs()[i];
    const runtime::Extents& shape = bound->binding.output_shapes[i];
    lent[i] = describe(*wanted[i], port.name, backend_);
    if (wanted[i]->dtype != port.dtype || lent[i].shape != shape) {
      fail("{} must be {}, got {}", port.name, runtime::describe(*dtype_from(port.dtype), shape),
           runtime::describe(lent[i].dtype, lent[i].shape));
    }
    if (lend(*wanted[i], port.name, lent[i])) places[i] = &lent[i];
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    Array& argument = arguments[i];
    if (lend(*given[i], ports_[i].name, argument)) continue;
    with_status(FUSEJIT_DEVICE_ERROR, [&] {
      argument = Array::allocate(backend_, argument.dtype, argument.shape);
      backend_->upload(argument.data, given[i]->data, argument.dense_bytes());
    });
  }
  std::vector<Array> results = runtime::direct_outputs(plan(), pointers_to(arguments), places);
  with_status(FUSEJIT_DEVICE_ERROR, [&] { execute(*bound, arguments, wanted, results); });
}

void Program::execute(const Bound& bound, std::span<const Array> inputs, const Listed& wanted,
                      std::span<Array> results) {
  std::vector<const Array*> all = pointers_to(inputs);
  for (const Array& capture : loaded_.captures) all.push_back(&capture);
  loaded_.executable.run(bound.binding, all, results, bound.timings, runtime::Clock::now());

  bool is_checked = backend_->is_synchronous() || plan().checks.empty() || results.empty();
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == nullptr || results[i].data == wanted[i]->data) continue;
    if (wanted[i]->on_device != 0) {
      backend_->copy(wanted[i]->data, results[i].data, results[i].dense_bytes());
      continue;
    }
    if (!std::exchange(is_checked, true)) check_indices(results[i]);
    backend_->download(wanted[i]->data, results[i].data, results[i].dense_bytes());
  }
  if (is_checked) return;
  std::unique_lock lock(mutex_);
  // The verdict is all that it needs of the result's storage.
  Array& witness = unchecked_.emplace_back(results[0]);
  witness.storage = std::make_shared<runtime::Storage>(backend_, witness.data, nullptr, false);
  witness.storage->doubts = results[0].storage->doubts;
  const bool is_full = unchecked_.size() >= kMaxUnchecked;
  lock.unlock();
  if (is_full) wait();
}

void Program::check_indices(const Array& result) const {
  backend_->wait();
  with_status(FUSEJIT_INDEX_OUT_OF_RANGE, [&] { backend_->check_indices(result); });
}

void Program::wait() {
  std::unique_lock lock(mutex_);
  const std::vector<Array> results = std::exchange(unchecked_, {});
  lock.unlock();
  backend_->wait();
  for (const Array& result : results) check_indices(result);
}

}  // namespace jit::c
