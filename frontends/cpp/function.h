#pragma once

#include <map>
#include <memory>
#include <vector>

#include "frontends/cpp/bound_calls.h"
#include "frontends/cpp/signature.h"

namespace jit::detail {

/// Finds the code for a call. In order of cost: the same sizes were bound before; a compiled
/// signature fits and is bound anew; or the function is traced and compiled.
class FunctionImpl {
 public:
  enum class Role {
    user,
    /// The same, but traced for one call, so that what it captures cannot go stale.
    transform,
    /// Every axis is symbolic at once, except those of size 1, which broadcast.
    eager_op,
    /// The same, and it writes through its outputs' strides.
    strided_copy,
  };

  FunctionImpl(Options options, Role role)
      : options_(std::move(options)), role_(role), calls_(options_.name) {}

  /// Returns the skeleton that the results go into.
  std::shared_ptr<const void> run(const Call& call, std::vector<Tensor>& results);
  void run_into(const Call& call, std::span<const Tensor> outputs, const std::string& structure);

  /// The code for a call. `arguments` are the inputs, and for a strided copy its output.
  std::shared_ptr<const Bound> find(const Call& call, Inputs& inputs, Arrays arguments);

  const Options& options() const { return options_; }
  BoundCalls& calls() { return calls_; }

 private:
  struct Signature {
    std::string structure;
    Device device;
    std::shared_ptr<const Loaded> code;
    /// For an input's axis that was symbolic, the line that fixed its size.
    std::map<std::pair<int, int>, SourceLine> fixed_at;
  };

  Bound bind_or_compile(const Call& call, const Inputs& inputs, Arrays arguments, Device device);
  const Signature& compile(const Call& call, const Inputs& inputs, Device device,
                           const std::string& reason);

  const Options options_;
  const Role role_;
  BoundCalls calls_;

  os::Turn tracing_;  // guards what follows, and lets one thread at a time trace
  std::vector<Signature> signatures_;
  SizeHistory history_;
};

/// What a program keeps of the parameters of the function that it was compiled from.
struct Parameters {
  std::vector<int> donated_inputs{};
  std::string structure{};
};

/// Compiles a recording ahead of any call.
Program make_program(Recording recording, const Options& options, const Target& target,
                     Parameters parameters, double trace_ms);

}  // namespace jit::detail
