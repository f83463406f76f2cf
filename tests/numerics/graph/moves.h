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

// view_moves.cpp
void add_subscript(Draft& draft);
void add_broadcast(Draft& draft);

// creation_moves.cpp
void add_full(Draft& draft);
void add_arange(Draft& draft);
void add_linspace(Draft& draft);
void add_eye(Draft& draft);
void add_triangle(Draft& draft);

}  // namespace jit::test
