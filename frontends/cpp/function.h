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

  /// Exports the newest signature that serves what `latest` does, since that is the most general.
  void save(const Compiled& latest, const std::string& path, const std::vector<Target>& targets);

  const Options& options() const { return options_; }
  BoundCalls& calls() { return calls_; }

 private:
  struct Signature {
    Parameters parameters;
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

/// Compiles a recording ahead of any call.
Program make_program(Recording recording, const Options& options, const Target& target,
                     Parameters parameters, double trace_ms);
/// If its inputs name no device, it runs on `home`, or else on the default one of its kind.
Program make_program(std::shared_ptr<const Compiled> compiled, const std::string& name,
                     Parameters parameters, double trace_ms, std::optional<Device> home = {});

/// What a program needs to know of a call to a function with these options.
Parameters parameters_of(const Arguments& call, const TracedResult& result, const Options& options);

}  // namespace jit::detail
