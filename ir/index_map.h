#pragma once

#include <optional>

#include "base/size.h"

// An index map gives, for each axis of a tensor, an index in terms of a reader's d0, d1, ...

namespace jit::ir {

/// `offset + strides[0] * d0 + strides[1] * d1 + ...`, where no part holds an index.
struct Affine {
  Size offset;
  Sizes strides;
};

/// Nothing if `expression` is not affine in the first `rank` indices, or uses a later one.
std::optional<Affine> as_affine(const Size& expression, std::size_t rank);

/// The map of reading through `outer` what is itself read through `inner`.
Sizes compose(const Sizes& outer, const Sizes& inner);

/// Replaces the index of each axis of size 1 by 0, so that equal reads have equal maps.
Sizes canonical(const Sizes& map, const Sizes& domain);

/// What must be nonnegative for `map` to stay within `shape`, over a `domain` that is not empty.
Sizes bounds_conditions(const Sizes& map, const Sizes& shape, const Sizes& domain);

}  // namespace jit::ir
