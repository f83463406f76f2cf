#pragma once

#include "numerics/graph/draft.h"

// A move adds a node, and any operands that it needs. It may throw Refused, and is then tried
// again; so it need not know which operands suit it. generator.cpp has the table of moves.

namespace jit::test {

// elementwise_moves.cpp
void add_op(Draft& draft, const Op& op);
void add_any_op(Draft& draft);
void add_arithmetic(Draft& draft);
void add_cast(Draft& draft);
/// Combines `node` with a value that it broadcasts with, by an op that keeps whole numbers whole.
void add_meeting_of(Draft& draft, int node);
void add_meeting(Draft& draft);
int combine(Draft& draft, int a, int b);
/// Often `node` itself; else its values as small whole numbers, so that their sums are exact.
int summable(Draft& draft, int node);
/// `node`, cast if it is not of a float dtype.
int floating(Draft& draft, int node);

// view_moves.cpp
void add_subscript(Draft& draft);
void add_broadcast(Draft& draft);

// rearranging_moves.cpp
void add_reshape(Draft& draft);
void add_permutation(Draft& draft);
void add_flip(Draft& draft);
/// Leaves a value's shape by views, computes there, and comes back to meet the value.
void add_detour(Draft& draft);
/// A value of this type: one that is there already, a new input, a view of one, or a capture.
int operand_of(Draft& draft, DType dtype, const Extents& extents);

// joining_moves.cpp
void add_pad(Draft& draft);
/// Cuts or pads an axis by the size of another, which may be symbolic.
void add_resize(Draft& draft);
void add_concat(Draft& draft);
void add_stack(Draft& draft);
void add_split(Draft& draft);
void add_roll(Draft& draft);
void add_repetition(Draft& draft);

// reduction_moves.cpp
void add_reduction(Draft& draft);
/// Reduces a value and combines the result with it, once or several times, as a softmax does.
void add_normalisation(Draft& draft);
/// Reductions of one value along different axes, which then meet.
void add_crossing(Draft& draft);
void add_cumulative_sum(Draft& draft);

// lookup_moves.cpp
void add_take(Draft& draft);
void add_take_along_axis(Draft& draft);
void add_scatter(Draft& draft);
void add_one_hot(Draft& draft);
/// Integers that are in range for an axis with these sizes, many of them negative.
int add_indices(Draft& draft, const Extents& extents, const Ints& sizes);

// contraction_moves.cpp
void add_matmul(Draft& draft);
void add_einsum(Draft& draft);

// layer_moves.cpp
void add_activation(Draft& draft);
void add_softmax(Draft& draft);
void add_norm(Draft& draft);
void add_loss(Draft& draft);
void add_attention(Draft& draft);

// window_moves.cpp
void add_convolution(Draft& draft);
void add_pool(Draft& draft);

// creation_moves.cpp
void add_full(Draft& draft);
void add_arange(Draft& draft);
void add_linspace(Draft& draft);
void add_eye(Draft& draft);
void add_triangle(Draft& draft);

}  // namespace jit::test
