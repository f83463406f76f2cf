#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <jit/detail/call.h>

#include "runtime/cpu/team.h"

// Running as the guest of another library, on its memory and its threads. Like tools.h, this header
// is not installed.

namespace jit::tools {

using Extents = std::vector<std::int64_t>;

/// As `from_blob`, but quicker, since it trusts the host. The host keeps the memory until its
/// stream has passed the call.
JIT_API Tensor hosts_memory(void* data, DType dtype, Extents shape, Extents strides, Device device);

/// A traced function whose results go where the host says, once their shapes are known.
class JIT_API Guest {
 public:
  struct Host {
    /// Gets the results' shapes, and gives each its tensor, which may overlap the arguments. One
    /// that it leaves empty comes from our pool.
    std::function<void(std::span<const Extents> shapes, std::span<Tensor> outputs)> place;
    runtime::cpu::Team team;
    /// Unless the host is capturing its stream, a call that uses indices waits for their checks,
    /// since the host's reads cannot.
    bool is_captured = false;
  };

  /// The donated arguments are those that the host will have written over.
  explicit Guest(Options options);

  std::vector<Tensor> run(const detail::Call& call, const Host& host) const;

  std::string dump(Stage stage) const;
  std::string explain() const;
  Report report() const;
  void reset_report() const;

 private:
  std::shared_ptr<detail::FunctionImpl> impl_;
};

}  // namespace jit::tools
