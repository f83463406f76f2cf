#pragma once

#include <gtest/gtest.h>

#include "numerics/graph/graph.h"

namespace jit::test {

/// Runs each call of `graph` in two forms.
///
/// The baseline takes its constants as inputs and returns every node. The reference
/// checks each node from the library's own values of its operands, so errors do not compound.
///
/// The other form is as a user would write it: fused, with constants in the code, and returning
/// only the outputs. It must give the baseline's bits.
///
/// The exception is a sum that rounds, whose order may differ. That is an output too and is held to
/// the reference's bound, and the baseline goes on from it, so what follows must have equal bits.
testing::AssertionResult verify(const Graph& graph,
                                const Options& baseline_options = {.fuse = false});

}  // namespace jit::test
