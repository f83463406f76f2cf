#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <jit/options.h>
#include <jit/program.h>
#include <jit/tree.h>

// The seam between the templates of trace.h and the library. Nothing here is for users.

namespace jit::detail {

class FunctionImpl;

/// A tree of results with its tensors taken out, and the place where they go.
struct TracedResult {
  std::shared_ptr<const void> skeleton;
  std::string structure;
  std::vector<Tensor> tensors;
  /// "output.loss"
  std::vector<std::string> names{};
  /// What a front end needs to call an exported program as it calls the function.
  std::string outline{};
};

/// The name of the result at the end of a path that starts at the whole tree.
JIT_API std::string output_name(const Path& path);

/// The arguments of one call, flattened.
struct Arguments {
  struct Leaf {
    const Tensor* tensor;
    int argument;
    bool movable;
  };

  SourceLine where;
  std::vector<Leaf> leaves{};
  std::string structure{};  // a line for each argument
  /// Where to run, if that is not left to the tensors.
  std::optional<Device> device{};
};

/// Arguments, and the function to trace with them.
class Call : public Arguments {
 public:
  explicit Call(SourceLine where) : Arguments{where} {}
  virtual ~Call() = default;

  /// Runs the user's function with `inputs` in place of the leaves.
  virtual TracedResult invoke(std::span<const Tensor> inputs) const = 0;
  virtual std::vector<std::string> leaf_names() const = 0;
};

/// The part of a traced function that does not depend on its C++ type.
class JIT_API FunctionBase {
 public:
  /// The given stage of the latest signature.
  std::string dump(Stage stage, SourceLine where = SourceLine()) const;
  /// For the latest signature: each kernel with its lines, bytes and flops, and why what it stores
  /// was not fused further.
  std::string explain(SourceLine where = SourceLine()) const;
  /// Exports the latest signature, as `Program::save` does.
  void save(const std::string& path, const std::vector<Target>& targets = {},
            SourceLine where = SourceLine()) const;
  /// Waits for pending work.
  Report report() const;
  /// Forgets the step and call times. What compiling cost stays.
  void reset_report() const;

 protected:
  FunctionBase(Options options, int parameter_count, SourceLine where);

  /// Fills `results`, and returns the skeleton that they go into.
  std::shared_ptr<const void> run(const Call& call, std::vector<Tensor>& results) const;
  void run_into(const Call& call, std::span<const Tensor> outputs,
                const std::string& structure) const;
  Program compile(const Call& call, const Target& target) const;

 private:
  std::shared_ptr<FunctionImpl> impl_;
};

}  // namespace jit::detail
