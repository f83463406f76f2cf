#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <jit/jit.h>

// What the other front ends need beyond the public API. This header is not installed, and nothing
// in it is promised to stay.

namespace jit::tools {

/// Compiles a `traced` dump.
JIT_API Program compile_mlir(const std::string& path, const Target& target, const Options& options);

struct ProgramInput {
  std::string name;
  DType dtype;
  Shape shape;
  bool is_number;
};

/// What the caller of a `traced` dump must pass, with each symbol bound to `symbol_size`.
JIT_API std::vector<ProgramInput> inputs_of_mlir(const std::string& path, std::int64_t symbol_size);

/// Where a program that was loaded runs, unless its inputs are elsewhere.
JIT_API Device home_of(const Program& program);

/// The structure of its arguments, and the outline that its front end gave.
JIT_API std::pair<std::string, std::string> trees_of(const Program& program);

/// A stage up to `fused` as Graphviz text.
JIT_API std::string draw(const Program& program, Stage stage);

/// `x[{...}]`, with a list that is made at run time.
JIT_API Tensor index(const Tensor& x, std::span<const Index> entries);
JIT_API bool is_symbolic(const Dim& size);
/// Whether it is weakly typed, traced or not.
JIT_API bool is_number(const Tensor& tensor);
/// False for a number, a Spec, and a traced or an empty tensor.
JIT_API bool has_memory(const Tensor& tensor);
/// What the operands promote to. There must be one.
JIT_API DType result_type(const std::vector<Tensor>& operands, SourceLine where);

/// Loads what compiling for the target needs, which a process does once.
JIT_API void load_compiler(const Target& target);

/// Throws if the tensor depends on an index that was out of range. Unlike `wait`, it blocks only if
/// such a check has yet to run.
JIT_API void check_indices(const Tensor& tensor);

struct CacheState {
  /// Empty if the disk cache is off.
  std::string folder;
  std::int64_t entries = 0;
  std::uintmax_t bytes = 0;
  std::size_t limit = 0;
};

JIT_API CacheState cache_state();
/// Returns what it removed.
JIT_API CacheState clear_cache();

struct Finding {
  std::string subject;
  bool is_usable;
  /// What was found, or what is missing and how to get it.
  std::string text;
};

JIT_API std::vector<Finding> diagnose();

}  // namespace jit::tools
