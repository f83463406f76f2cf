#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "base/small_vector.h"
#include "frontends/cpp/compiled.h"

// Running compiled code on tensors: the part that functions and programs share.

namespace jit::detail {

using Arrays = std::span<const runtime::Array* const>;

/// A compilation on a device.
struct Loaded : runtime::LoadedPlan {
  Loaded(std::shared_ptr<const Compiled> compiled, Device device);

  std::string explain(const runtime::Mismatch& mismatch) const {
    return runtime::explain(mismatch, compilation->labels());
  }

  std::shared_ptr<const Compiled> compilation;
  /// For a function, what its results go into.
  TracedResult result{};
  /// If so it serves every line that calls it, and its own source lines mean nothing.
  bool is_eager_op = false;
};

/// Code with its sizes bound: all that a repeated call needs.
struct Bound {
  std::shared_ptr<const Loaded> code;
  runtime::Binding binding;
  std::string signature;
  std::shared_ptr<runtime::Timings> timings = std::make_shared<runtime::Timings>();
  /// The function's.
  std::string name{};
};

/// A call's tensors, checked to have values and to be on one device.
struct Inputs {
  Inputs(const Arguments& call, const std::function<std::string(std::size_t)>& name_of);

  SmallVector<const runtime::Array*> arrays;
  /// Nothing if they are all numbers.
  std::optional<Device> device;
  runtime::Clock::time_point start = runtime::Clock::now();
};

/// `donated` lists the positions of arguments.
std::vector<Tensor> invoke(const Bound& bound, const Arguments& call, Inputs& inputs,
                           std::span<const int> donated);

void invoke_into(const Bound& bound, const Arguments& call, Inputs& inputs,
                 std::span<const int> donated, std::span<const Tensor> outputs);

}  // namespace jit::detail
