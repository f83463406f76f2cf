#pragma once

#include <optional>

#include "frontends/cpp/guest.h"
#include "frontends/python/interop/dlpack.h"

namespace jit::python {

/// PyTorch's axes from the outermost in memory to the innermost. Ours are in that order, so that a
/// transposed tensor, or one with its channels last, is dense to us.
using AxisOrder = std::vector<std::int64_t>;

/// How PyTorch sees a dense tensor of ours.
struct TorchLayout {
  TorchLayout(const tools::Extents& ours, const AxisOrder& order);

  tools::Extents shape;
  tools::Extents strides;
};

/// PyTorch's tensors on one device, in and out through DLPack's table of C functions. That needs
/// none of PyTorch's headers or libraries, and takes tensors that require gradients.
class TorchTensors {
 public:
  TorchTensors(nb::handle exchange_api, Device device);

  Device device() const { return device_; }

  /// It is good while `tensor` lives. Empty unless the memory holds the values as kernels read
  /// them, which a negated view's or an unaligned tensor's does not.
  std::optional<Tensor> view(nb::handle tensor, const AxisOrder& order, SourceLine where) const;
  /// The same for one that is known to be plain.
  Tensor view_fresh(nb::handle tensor, const AxisOrder& order, SourceLine where) const;

  /// `dense` has the given shape. PyTorch may write to the result, but cannot enlarge it.
  nb::object give(Tensor dense, const tools::Extents& shape, const AxisOrder& order) const;

 private:
  dlpack::Array describe(nb::handle tensor) const;
  Tensor view(const dlpack::Array& array, const AxisOrder& order, SourceLine where) const;

  const dlpack::ExchangeApi* api_;
  Device device_;
};

/// The addresses from a tensor's first byte to just past its last. They are equal if it has no
/// memory of its own.
std::pair<std::uintptr_t, std::uintptr_t> bytes_of(nb::handle tensor,
                                                   const dlpack::ExchangeApi& api);

const dlpack::ExchangeApi& api_in(nb::handle capsule);

}  // namespace jit::python
