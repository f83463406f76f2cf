#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/device.h"
#include "base/scalar.h"

namespace jit::runtime {

class Backend;
struct Verdict;

using Extents = std::vector<std::int64_t>;

/// Some of a Storage comes from a step that may have met an index out of range.
struct Doubt {
  std::pair<std::uintptr_t, std::uintptr_t> bytes;
  std::int64_t elements;
  std::shared_ptr<const Verdict> verdict;
};

/// A stretch of a device's memory: a block of its pool, or borrowed from the user.
class Storage {
 public:
  Storage(std::shared_ptr<Backend> backend, std::size_t bytes);
  Storage(std::shared_ptr<Backend> backend, void* address, std::function<void(void*)> deleter,
          bool is_writable);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  Backend& backend() const { return *backend_; }
  std::byte* address() const { return static_cast<std::byte*>(address_); }
  std::size_t bytes() const { return bytes_; }
  bool is_borrowed() const { return is_borrowed_; }
  bool is_writable() const { return is_writable_; }

  /// How many traced functions have frozen this memory.
  std::atomic<int> captures = 0;
  /// Kept by a device whose steps finish after their calls return.
  std::vector<Doubt> doubts;

 private:
  std::shared_ptr<Backend> backend_;
  void* address_;
  std::size_t bytes_ = 0;
  std::function<void(void*)> deleter_;
  bool is_borrowed_ = false;
  bool is_writable_ = true;
};

/// A tensor that has a value: a view of some storage, or a host number.
struct Array {
  static Array allocate(std::shared_ptr<Backend> backend, DType dtype, Extents shape);
  static Array of_number(Scalar number);

  bool is_number() const { return storage == nullptr; }
  Scalar number() const { return {dtype, number_bits}; }
  Device device() const;

  bool is_dense() const { return strides.empty(); }
  Extents all_strides() const;
  /// Leaves `strides` empty if these amount to row-major order.
  void set_strides(Extents element_strides);

  std::int64_t element_count() const;
  std::size_t dense_bytes() const { return element_count() * itemsize(dtype); }
  /// From the lowest byte to just past the highest, if there are any elements.
  std::pair<std::uintptr_t, std::uintptr_t> byte_range() const;

  DType dtype = float32;
  Extents shape{};
  Extents strides{};  // in elements; empty if dense
  std::shared_ptr<Storage> storage{};
  std::byte* data = nullptr;
  std::uint64_t number_bits = 0;
};

/// The bytes of a dense tensor. Fails on a negative size, too many axes, or overflow.
std::size_t checked_bytes(DType dtype, std::span<const std::int64_t> shape);

/// "f32[2, 3]"
std::string describe(DType dtype, std::span<const std::int64_t> shape);

}  // namespace jit::runtime
