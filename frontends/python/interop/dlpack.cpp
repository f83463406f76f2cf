// DLPack's vocabulary, and the consumer's side of the protocol.

#include "frontends/python/interop/dlpack.h"

#include <nanobind/stl/pair.h>

#include <string>

#include <jit/settings.h>

#include "frontends/python/interop/foreign.h"

namespace jit::python::dlpack {
using namespace nb::literals;
namespace {

template <class Managed>
struct CapsuleLoan final : Loan {
  explicit CapsuleLoan(Managed* managed) : managed(managed) {}
  ~CapsuleLoan() override {
    if (managed->deleter != nullptr) managed->deleter(managed);
  }

  Managed* managed;
};

template <class Managed>
Borrowed consume(nb::handle capsule, SourceLine where) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  auto loan = std::make_unique<CapsuleLoan<Managed>>(managed);
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) {
      const std::string version = std::to_string(managed->major);
      throw nb::buffer_error(("fusejit reads DLPack 1, not " + version).c_str());
    }
  }

  const Array& array = managed->array;
  if (array.rank < 0 || (array.rank > 0 && array.shape == nullptr))
    throw nb::buffer_error("the DLPack capsule has no shape");
  const auto rank = static_cast<std::size_t>(array.rank);
  const Foreign foreign{.data = static_cast<char*>(array.data) + array.byte_offset,
                        .dtype = dtype_of(array.type, where),
                        .device = device_at({array.device_type, array.device_index}),
                        .shape = {array.shape, rank},
                        .strides = {array.strides, array.strides != nullptr ? rank : 0},
                        .stride_unit = array.type.bits / 8};
  if (foreign.device.is_cuda()) meet(kLegacyStream, foreign.device, where);
  return adopt(foreign, std::move(loan), where);
}

nb::object request_capsule(nb::handle producer) {
  // PyTorch would export a lazily negated view with the wrong sign.
  if (nb::hasattr(producer, "is_neg") && producer.attr("is_neg")().is(Py_True))
    throw nb::buffer_error("DLPack cannot describe a negated view; use tensor.resolve_neg()");
  // Every producer knows the legacy stream, and our own stream is ordered with it.
  nb::dict options;
  if (device_at(nb::cast<Place>(producer.attr("__dlpack_device__")())).is_cuda())
    options["stream"] = static_cast<std::intptr_t>(kLegacyStream);
  try {
    return producer.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 0), **options);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return producer.attr("__dlpack__")(**options);  // it is older than versions
}

}  // namespace

Type type_of(DType dtype) {
  const auto bits = static_cast<std::uint8_t>(8 * itemsize(dtype));
  if (dtype == bool_) return {kBool, bits};
  if (dtype == bfloat16) return {kBfloat, bits};
  return {dtype <= int64 ? kInt : dtype <= uint64 ? kUnsigned : kFloat, bits};
}

DType dtype_of(Type type, SourceLine where) {
  for (int i = 0; i <= static_cast<int>(float64); ++i) {
    if (type_of(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  const std::string bits = std::to_string(type.bits);
  std::string name = type.code == kComplex
                         ? "complex" + bits
                         : "DLPack's type " + std::to_string(type.code) + " of " + bits + " bits";
  if (type.lanes != 1) name += ", in vectors of " + std::to_string(type.lanes);
  refuse("fusejit has no dtype for " + name, where);
}

Place place_of(Device device) { return {device.is_cpu() ? kCpu : kCuda, device.index()}; }

Device device_at(Place place) {
  const auto [type, index] = place;
  if (type == kCpu || type == kCudaHost) return Device::cpu();
  if (type == kCuda || type == kCudaManaged) return Device::cuda(index);
  throw nb::buffer_error(
      ("DLPack's device type " + std::to_string(type) + " is neither the CPU nor CUDA").c_str());
}

void meet(std::intptr_t stream, Device device, SourceLine where) {
  const WithoutGil released;
  const StreamScope scope(reinterpret_cast<void*>(stream), device, where);
}

std::optional<Borrowed> take(nb::handle object, SourceLine where) {
  nb::object capsule = nb::borrow(object);
  if (!PyCapsule_CheckExact(object.ptr())) {
    if (object.is_type() || !nb::hasattr(object, "__dlpack__")) return std::nullopt;
    capsule = request_capsule(object);
  }
  if (PyCapsule_IsValid(capsule.ptr(), Versioned::kName) != 0)
    return consume<Versioned>(capsule, where);
  if (PyCapsule_IsValid(capsule.ptr(), Legacy::kName) != 0) return consume<Legacy>(capsule, where);
  throw nb::buffer_error("this is no DLPack capsule, or it has been consumed");
}

}  // namespace jit::python::dlpack
