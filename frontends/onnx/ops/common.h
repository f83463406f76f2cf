#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <jit/jit.h>

#include "base/dtypes.h"
#include "frontends/onnx/registry.h"

// What the families of operators share.

namespace jit::onnx::detail {

void add_activations(Registry& registry);
void add_attention(Registry& registry);
void add_convolutions(Registry& registry);
void add_creation(Registry& registry);
void add_elementwise(Registry& registry);
void add_indexing(Registry& registry);
void add_losses(Registry& registry);
void add_matmuls(Registry& registry);
void add_normalizations(Registry& registry);
void add_pools(Registry& registry);
void add_quantization(Registry& registry);
void add_reductions(Registry& registry);
void add_resizing(Registry& registry);
void add_shapes(Registry& registry);
void add_slicing(Registry& registry);

/// Empty for a symbolic size.
std::optional<std::int64_t> constant_of(const Dim& size);

// For what should hold. When compiling ahead, these favour the sizes for which it does, where a
// comparison of Dims would answer for large ones. A yes holds from then on, under a guard if need
// be. A no promises nothing: fail, or do what is right for any size.
bool assume_equal(const Dim& a, const Dim& b);
bool assume_at_most(const Dim& a, const Dim& b);

/// "[batch=64, 10]"
std::string describe(const Shape& shape);
/// These fail unless it is so. `what` names the input.
void require_shape(std::string_view what, const Tensor& x, const Shape& shape);
void require_rank(std::string_view what, const Tensor& x, int least, int most = INT32_MAX);

/// Counts from 0, and fails if there is no such axis.
int axis_in(std::int64_t axis, std::int64_t rank);
/// Also fails on one that is named twice.
Integers axes_in(Integers axes, std::int64_t rank);
/// `first` and those after it.
Integers axes_from(int first, int rank);

/// The sizes from axis `first` up to `last`, or to the end.
Shape sizes_of(const Tensor& x, int first, int last = INT32_MAX);
Shape joined(Shape front, const Shape& back);
Dim product(const Shape& shape);

Tensor slice(const Tensor& x, int axis, const Slice& range);
/// Lays a vector along `axis`, to broadcast against a tensor of that rank.
Tensor along(const Tensor& vector, int axis, int rank);
/// The only element of `x`, with no axes.
Tensor scalar(std::string_view what, const Tensor& x);
/// In the dtype that a formula is computed in: f32 for half types, and f64 for integers.
Tensor widened(const Tensor& x);
/// Integer division that rounds towards zero.
Tensor truncated_quotient(const Tensor& a, const Tensor& b);

/// A string attribute that must be one of `choices`, and by default is the first.
std::string choice(const Node& node, std::string_view name,
                   std::initializer_list<std::string_view> choices);
/// A list that was the attribute `name` until opset `since` made it an input.
std::optional<Integers> moved_list(const Node& node, std::string_view name, int since, int input);

}  // namespace jit::onnx::detail
