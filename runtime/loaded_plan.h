#pragma once

#include <functional>
#include <variant>

#include "runtime/executable.h"

namespace jit::runtime {

/// What the user calls the things that a Plan only numbers.
struct Labels {
  /// Without the captures.
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  std::vector<std::string> symbols{};
  /// "file:line" of the op that a Plan cites by this number, or "".
  std::function<std::string(int op)> line_of{};
};

/// "arg0 has size 5 on axis 0, not 4"
std::string explain(const Mismatch& mismatch, const Labels& labels);

/// A Plan on a device, with the values of its constant inputs.
struct LoadedPlan {
  /// The `given` captures are on that device.
  LoadedPlan(const std::shared_ptr<const Plan>& plan, const Labels& labels, Device device,
             std::vector<Array> given);

  /// `arguments` leave out the captures.
  std::variant<Binding, Mismatch> bind(std::span<const Array* const> arguments) const;

  /// And then what the Plan's setup has derived from them.
  std::vector<Array> captures;
  Executable executable;
};

}  // namespace jit::runtime
