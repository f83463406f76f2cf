#include "frontends/python/interop/torch_tensors.h"

#include <algorithm>
#include <memory>
#include <string>

namespace jit::python {
namespace {

/// It holds nothing of Python's, so PyTorch may delete it on any thread.
struct Gift {
  Tensor tensor;
  TorchLayout layout;
  dlpack::Versioned managed{};
};

bool is_negated(nb::handle tensor) {
  static PyObject* const method = PyUnicode_InternFromString("is_neg");
  const nb::object answer = nb::steal(PyObject_CallMethodNoArgs(tensor.ptr(), method));
  if (!answer.is_valid()) nb::raise_python_error();
  return answer.is(Py_True);
}

bool is_empty(const dlpack::Array& array) {
  return std::count(array.shape, array.shape + array.rank, 0) > 0;
}

char* data_of(const dlpack::Array& array) {
  return static_cast<char*>(array.data) + array.byte_offset;
}

}  // namespace

const dlpack::ExchangeApi& api_in(nb::handle capsule) {
  const auto* api = static_cast<const dlpack::ExchangeApi*>(
      PyCapsule_GetPointer(capsule.ptr(), dlpack::ExchangeApi::kName));
  if (api == nullptr) nb::raise_python_error();
  if (api->major != 1 || api->describe == nullptr)
    throw Error("this PyTorch does not offer version 1 of DLPack's exchange functions");
  return *api;
}

std::pair<std::uintptr_t, std::uintptr_t> bytes_of(nb::handle tensor,
                                                   const dlpack::ExchangeApi& api) {
  dlpack::Array array{};
  if (api.describe(tensor.ptr(), &array) != 0) PyErr_Clear();
  if (array.data == nullptr || is_empty(array)) return {};
  std::int64_t last = 0;  // PyTorch has no negative strides
  for (int axis = 0; axis < array.rank; ++axis)
    last += (array.shape[axis] - 1) * array.strides[axis];
  const auto first = reinterpret_cast<std::uintptr_t>(data_of(array));
  return {first, first + (last + 1) * (array.type.bits / 8)};
}

TorchLayout::TorchLayout(const tools::Extents& ours, const AxisOrder& order)
    : shape(order.size()), strides(order.size()) {
  if (ours.size() != order.size()) throw Error("a region's result has the wrong number of axes");
  std::int64_t stride = 1;
  for (std::size_t axis = order.size(); axis-- > 0;) {
    shape[order[axis]] = ours[axis];
    strides[order[axis]] = stride;
    stride *= std::max<std::int64_t>(ours[axis], 1);
  }
}

TorchTensors::TorchTensors(nb::handle exchange_api, Device device)
    : api_(&api_in(exchange_api)), device_(device) {}

dlpack::Array TorchTensors::describe(nb::handle tensor) const {
  dlpack::Array array{};
  if (api_->describe(tensor.ptr(), &array) != 0) nb::raise_python_error();
  return array;
}

Tensor TorchTensors::view(const dlpack::Array& array, const AxisOrder& order,
                          SourceLine where) const {
  if (array.rank != std::ssize(order)) {
    throw Error("a region got a tensor of " + std::to_string(array.rank) + " axes in place of " +
                std::to_string(order.size()));
  }
  tools::Extents shape(order.size());
  std::int64_t count = 1;
  bool is_dense = true;
  for (std::size_t axis = order.size(); axis-- > 0;) {
    shape[axis] = array.shape[order[axis]];
    is_dense &= shape[axis] == 1 || array.strides[order[axis]] == count;
    count *= shape[axis];
  }
  tools::Extents strides(is_dense ? 0 : order.size());
  for (std::size_t axis = 0; axis < strides.size(); ++axis)
    strides[axis] = array.strides[order[axis]];
  return tools::hosts_memory(data_of(array), dlpack::dtype_of(array.type, where), std::move(shape),
                             std::move(strides),
                             dlpack::device_at({array.device_type, array.device_index}));
}

std::optional<Tensor> TorchTensors::view(nb::handle tensor, const AxisOrder& order,
                                         SourceLine where) const {
  dlpack::Array array{};
  if (api_->describe(tensor.ptr(), &array) != 0) {
    PyErr_Clear();  // a sparse one, for instance
    return std::nullopt;
  }
  const auto address = reinterpret_cast<std::uintptr_t>(data_of(array));
  const bool is_readable = address != 0 && (address & (array.type.bits / 8 - 1)) == 0;
  if (!is_empty(array) && (!is_readable || is_negated(tensor))) return std::nullopt;
  return view(array, order, where);
}

Tensor TorchTensors::view_fresh(nb::handle tensor, const AxisOrder& order, SourceLine where) const {
  return view(describe(tensor), order, where);
}

nb::object TorchTensors::give(Tensor dense, const tools::Extents& shape,
                              const AxisOrder& order) const {
  auto gift = std::make_unique<Gift>(std::move(dense), TorchLayout(shape, order));
  const auto [device_type, device_index] = dlpack::place_of(device_);
  gift->managed.array = {.data = gift->tensor.data(),
                         .device_type = device_type,
                         .device_index = device_index,
                         .rank = static_cast<std::int32_t>(order.size()),
                         .type = dlpack::type_of(gift->tensor.dtype()),
                         .shape = gift->layout.shape.data(),
                         .strides = gift->layout.strides.data(),
                         .byte_offset = 0};
  gift->managed.context = gift.get();
  gift->managed.deleter = [](dlpack::Versioned* self) { delete static_cast<Gift*>(self->context); };
  PyObject* object = nullptr;
  if (api_->adopt(&gift.release()->managed, &object) != 0) nb::raise_python_error();
  return nb::steal(object);
}

}  // namespace jit::python
