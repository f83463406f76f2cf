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

/// Whether its form shows that `0 <= index < size` all over `domain`.
bool stays_within(const Size& index, const Size& size, const Sizes& domain);

/// Works out the quotients that the ranges of the indices settle: `(4 * d0 + d1) / 4` is d0 if d1
/// runs to 4.
Size simplify_within(const Size& expression, const Sizes& domain);

/// The map of a reshape. Axes that it merges become quotients and remainders.
Sizes reshape_map(const Sizes& from, const Sizes& to);

/// Of a tensor that is dense once its last two axes are swapped.
Sizes transposed_strides(Sizes shape);

/// `indices[0] * strides[0] + ...`. Over a dense tensor, what a reshape did cancels.
Size offset_of(const Sizes& indices, const Sizes& strides);

/// The row-major position in the loop nest, counting only these `axes` of `domain`.
Size position_in(const Sizes& domain, std::span<const std::int64_t> axes);
Size position_in(const Sizes& domain);

/// The indices that occur, in ascending order.
std::vector<std::int64_t> indices_in(const Sizes& expressions);

}  // namespace jit::ir
