#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/scalar.h"
#include "codegen/instruction.h"

namespace jit::codegen {

/// A size in a kernel: baked in, or one of the size arguments.
struct Quantity {
  std::int64_t value = 0;  // or the position among the size arguments
  bool is_argument = false;

  bool is(std::int64_t number) const { return !is_argument && value == number; }
  auto operator<=>(const Quantity&) const = default;
};

/// The element at `offset + strides[0] * i0 + strides[1] * i1 + ...`, where i0, i1, ... count the
/// kernel's loops.
struct Access {
  int buffer = -1;  // none for an iota
  Quantity offset{};
  std::vector<Quantity> strides{};
  /// The offset is the position in the loop nest.
  bool is_dense = false;

  auto operator<=>(const Access&) const = default;
};

/// What the back ends are given: a nest of loops around the instructions for one element. It names
/// no tensor and no symbol, so equal kernels compare equal and compile once.
struct Kernel {
  /// All but a pointwise kernel have rows: the outer loops pick one, and the inner loops run along
  /// it. Rows are independent, and may be empty.
  enum class Kind : std::uint8_t {
    pointwise,
    row_reduction,     ///< neighbours in memory are mostly along the last inner loop
    column_reduction,  ///< they are mostly along the last outer loop
    sweep,             ///< it has one inner loop, whose elements must be taken in order
  };

  struct Buffer {
    DType dtype = float32;
    bool is_number = false;
    bool is_output = false;

    auto operator<=>(const Buffer&) const = default;
  };

  struct Store {
    int access = 0;
    int value = 0;
    /// As for a load. In a sweep an element sees what the row's earlier ones stored. Elsewhere, of
    /// several stores to one place any may win.
    int offset = -1;
    int condition = -1;
    /// Once for each row, even an empty one, and not for each element.
    bool is_per_row = false;

    auto operator<=>(const Store&) const = default;
  };

  Kind kind = Kind::pointwise;
  /// Of a matmul. On the CPU it is then run on any range of elements, not only on whole granules.
  bool is_epilogue = false;
  /// The arguments: the buffers, then the sizes.
  std::vector<Buffer> buffers;
  int size_count = 0;
  /// At least one, the outermost first. Axes that all accesses cross evenly are one loop.
  std::vector<Quantity> extents;
  /// How many of the last loops are inner. If any is, there is also an outer one.
  int inner_loops = 0;
  std::vector<Access> accesses;
  std::vector<Instruction> body;
  /// These come after all the loads of an element, so that an output may overwrite an input.
  std::vector<Store> stores;

  std::size_t outer_loops() const { return extents.size() - inner_loops; }
  std::optional<std::int64_t> element_count() const;
  auto operator<=>(const Kernel&) const = default;
};

struct NamedKernel {
  std::string name;
  Kernel kernel;
};

/// How often a value changes: never, with each pass of the innermost loop, or with each element.
enum class Variance : std::uint8_t { constant, row, element };

Variance variance_of(const Access& access);
/// For each instruction of a pointwise kernel.
std::vector<Variance> variances(const Kernel& kernel);

/// Drops what no store needs, such as the unused half of a division.
void remove_dead_instructions(Kernel& kernel);

/// What a `reduce` gives for an empty row.
Scalar identity_of(const Instruction& reduce);

std::string to_string(Kernel::Kind kind);

}  // namespace jit::codegen
