#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "runtime/array.h"
#include "runtime/plan/plan.h"

namespace jit::runtime {

/// A Plan with its symbols replaced by numbers. Making one compiles nothing.
struct Binding {
  struct Launch {
    const Plan::Launch* plan;
    std::optional<Matmul<std::int64_t>> matmul;
    std::vector<std::uint64_t> sizes;
    std::int64_t elements;
    std::int64_t bytes;
    std::int64_t bytes_written;
    std::int64_t flops;
    /// How often one call runs it: more than once inside a loop.
    std::int64_t repeats = 1;
    /// If it goes by bands.
    std::vector<Launch> stages{};
    std::int64_t rows = 0;
    std::int64_t row_length = 0;
    /// Among the Plan's launches.
    int position = 0;
    /// Of a collective's elements.
    DType dtype = float32;
  };

  struct Loop {
    const Plan::Loop* plan;
    /// Among the launches of the binding.
    std::size_t begin;
    std::size_t end;
    std::int64_t count;
    std::vector<std::size_t> carry_bytes;
    std::vector<std::size_t> slice_bytes;
  };

  /// Without those that have no elements. sequence.h runs them in order, through the loops.
  std::vector<Launch> launches;
  std::vector<Loop> loops;
  /// The passes of the outermost loop, if there is just one and it has any.
  std::int64_t steps_per_call = 1;
  std::vector<Extents> output_shapes;
  /// The axis size of each of the Plan's checks.
  Extents checked_sizes;
  /// Temporaries share one block, by lifetime.
  std::vector<std::size_t> temporary_offsets;
  std::size_t temporary_bytes = 0;
  /// What every rank must agree on: a line for each collective, in order. Mostly empty.
  std::string collectives;
};

/// Why arguments do not fit a Plan.
struct Mismatch {
  /// To follow the input's name, or for a guard to stand alone.
  std::string text;
  int input = -1;
  int axis = -1;
  /// If a guard failed, its traced op and the values of its symbols.
  int op = -1;
  std::map<int, std::int64_t> symbols{};
};

/// `arguments` are the inputs, followed by the outputs if the Plan takes their strides.
std::variant<Binding, Mismatch> bind(const Plan& plan, std::span<const Array* const> arguments);

/// Checks no guard.
Binding bind_symbols(const Plan& plan, std::span<const std::int64_t> symbols);

/// True for a copy onto itself, as of a donated tensor that a scatter then updates in place.
inline bool is_needless(const Binding::Launch& launch, std::span<const std::uint64_t> buffers) {
  const Plan::Launch& plan = *launch.plan;
  return plan.is_plain_copy && buffers[plan.buffers[0]] == buffers[plan.buffers[1]];
}

/// Writes a launch's arguments, given each buffer's address or value, and returns their count.
std::size_t pack_arguments(const Binding::Launch& launch, std::span<const std::uint64_t> buffers,
                           std::uint64_t* words);

}  // namespace jit::runtime
