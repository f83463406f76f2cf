#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "passes/element.h"

// What a kernel's loops allow. Whether it pays is the concern of fusion_rules.h.

namespace jit::passes {

/// Why a value is stored. Nothing means that it may be fused.
using Refusal = std::optional<std::string_view>;

/// Fits the nest to the op that computes `element`. After a refusal the nest is unchanged.
Refusal admit(Nest& nest, const Element& element, bool for_gpu);

/// If the nest takes the whole tensor row by row, but the rows in another order, the strides with
/// which the tensor's elements would lie in the nest's order.
std::optional<Sizes> permuted_strides(const Nest& nest, const Element& element);

/// Gives the nest the rows of `op`, for a value that has one element a row. The loops that its
/// indices do not use become inner. If they use all, inner ones are added.
Refusal admit_rows(Nest& nest, const Element& element, ir::ReduceOp op);

/// A band's kernels go by its rows, so others' anchors cannot join them. Its own ops leave it
/// only for a kernel that puts a product in another order, which then becomes one of the band's.
Refusal check_band(mlir::Operation* op, int kernels_band, std::span<const Element> computed);

/// Whether the nest comes to each element of the tensor exactly once, and so can store it.
bool can_store(const Nest& nest, const Element& element);

/// The loops for a kernel that is made for `tensor`, and its element in them.
std::pair<Nest, Element> nest_for(mlir::Value tensor);

}  // namespace jit::passes
