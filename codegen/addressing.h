#pragma once

#include "codegen/builder.h"
#include "codegen/loop_nest.h"
#include "codegen/lowering.h"

namespace jit::codegen {

/// Turns index expressions into accesses. What is affine becomes strides, which cost a back end
/// nothing; the rest becomes instructions. Expressions are in terms of the nest's split loops.
class Addressing {
 public:
  /// An access, and a load's or a store's two optional operands.
  struct Place {
    int access = 0;
    Value offset{};
    Value condition{};
  };

  Addressing(Builder& builder, LoopNest& nest, const Lowering& lowering)
      : builder_(builder), nest_(nest), lowering_(lowering) {}

  /// As an i64.
  Value value_of(const Size& expression);
  /// `0 <= index < size`
  Value is_within(Value index, const Size& size);

  Place place(int buffer, const Size& offset);
  /// Has the place touched only where the index is within `size`.
  void bound(Place& place, const Size& index, const Size& size);
  /// Moves the place to `position` on an axis, if that is within it.
  void move(Place& place, Value position, const Size& size, const Size& stride);

  Value load(DType dtype, const Place& place);

 private:
  /// The affine part, and the sum of the rest if there is any.
  std::pair<Size, Value> separate(const Size& expression);
  Value value_of(const Size::Factor& factor);
  static void require(Place& place, Value condition);

  Builder& builder_;
  LoopNest& nest_;
  const Lowering& lowering_;
};

}  // namespace jit::codegen
