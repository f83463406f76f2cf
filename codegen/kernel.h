#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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
  struct Buffer {
    DType dtype = float32;
    bool is_number = false;
    bool is_output = false;

    auto operator<=>(const Buffer&) const = default;
  };

  struct Store {
    int access = 0;
    int value = 0;

    auto operator<=>(const Store&) const = default;
  };

  /// The arguments: the buffers, then the sizes.
  std::vector<Buffer> buffers;
  int size_count = 0;
  /// At least one, the outermost first. Axes that all accesses cross evenly are one loop.
  std::vector<Quantity> extents;
  std::vector<Access> accesses;
  std::vector<Instruction> body;
  /// These come after all the loads of an element, so that an output may overwrite an input.
  std::vector<Store> stores;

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
/// For each instruction of the body.
std::vector<Variance> variances(const Kernel& kernel);

}  // namespace jit::codegen
