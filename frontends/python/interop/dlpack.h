#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "frontends/python/interop/interop.h"

// DLPack's binary interface, and its protocol in Python.

namespace jit::python::dlpack {

enum DeviceType : std::int32_t { kCpu = 1, kCuda = 2, kCudaHost = 3, kCudaManaged = 13 };
enum TypeCode : std::uint8_t {
  kInt = 0,
  kUnsigned = 1,
  kFloat = 2,
  kBfloat = 4,
  kComplex = 5,
  kBool = 6
};
enum Flags : std::uint64_t { kReadOnly = 1, kCopied = 2 };
enum Streams : std::intptr_t { kNoStream = -1, kLegacyStream = 1 };

struct Type {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes = 1;

  friend bool operator==(Type, Type) = default;
};

struct Array {
  void* data;
  std::int32_t device_type;
  std::int32_t device_index;
  std::int32_t rank;
  Type type;
  std::int64_t* shape;
  std::int64_t* strides;  // in elements; null is row-major
  std::uint64_t byte_offset;
};

/// What a capsule held before version 1.
struct Legacy {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  Array array{};
  void* context = nullptr;
  void (*deleter)(Legacy*) = nullptr;
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  Array array{};
};

/// The functions that a library offers as `__dlpack_c_exchange_api__`. Each returns 0, or else has
/// set a Python exception. None orders streams.
struct ExchangeApi {
  static constexpr const char* kName = "dlpack_exchange_api";

  std::uint32_t major;
  std::uint32_t minor;
  void* older;
  void* allocate;
  void* lend;
  /// Takes the array over, and makes one of the library's own of it.
  int (*adopt)(Versioned* managed, PyObject** object);
  /// Holds nothing: the description is good while the object stays as it is.
  int (*describe)(PyObject* object, Array* array);
};

/// A device's type and index.
using Place = std::pair<std::int32_t, std::int32_t>;

Type type_of(DType dtype);
DType dtype_of(Type type, SourceLine where);
Place place_of(Device device);
/// Raises BufferError for a kind of device that fusejit has not.
Device device_at(Place place);

/// Puts `stream` after our work on the device so far, and our later work after the stream's.
void meet(std::intptr_t stream, Device device, SourceLine where);

/// Empty unless `object` has `__dlpack__` or is a capsule.
std::optional<Borrowed> take(nb::handle object, SourceLine where);

/// The parameters of `__dlpack__`.
struct Request {
  std::optional<std::intptr_t> stream;
  std::optional<std::pair<int, int>> max_version;
  std::optional<Place> place;
  std::optional<bool> copy;
};

nb::object lend(const Tensor& tensor, const Request& request, SourceLine where);

}  // namespace jit::python::dlpack
