#pragma once

#include <cstdint>
#include <vector>

#include <jit/data.h>
#include <jit/tree_map.h>

// Data parallelism: `mpirun` starts the same program as several ranks. Without it there is one, and
// the collectives give back what they are given. Every rank must make the same calls with the same
// dtypes and shapes, and it is an error on all of them if one does not.

namespace jit {
namespace distributed {

/// Joins the job, and if the default device is a GPU, makes it this rank's own. Call it before
/// making any tensor.
JIT_API void init(SourceLine where = SourceLine());

/// From 0.
JIT_API int rank(SourceLine where = SourceLine());
JIT_API int size(SourceLine where = SourceLine());
/// This rank's part of each batch, for a Loader.
inline data::Shard shard(SourceLine where = SourceLine()) { return {rank(where), size(where)}; }

enum class Reduction : std::uint8_t { sum, mean, max, min };

}  // namespace distributed

namespace detail {

JIT_API std::vector<Tensor> reduce_over_ranks(const Leaves& tree, distributed::Reduction reduction,
                                              SourceLine where);
JIT_API std::vector<Tensor> broadcast_from(const Leaves& tree, int root, SourceLine where);

}  // namespace detail

namespace distributed {

/// Each element combined over all ranks. In a trace, small tensors share a message. Messages leave
/// as early as they can, from the tree's last tensor to its first, so that gradients travel beside
/// the rest of the way back.
template <class Tree>
Tree all_reduce(const Tree& tree, Reduction reduction = Reduction::sum,
                SourceLine where = SourceLine()) {
  return detail::unflatten(tree,
                           detail::reduce_over_ranks(detail::flatten(tree), reduction, where));
}

/// The values that rank `root` has.
template <class Tree>
Tree broadcast(const Tree& tree, int root = 0, SourceLine where = SourceLine()) {
  return detail::unflatten(tree, detail::broadcast_from(detail::flatten(tree), root, where));
}

}  // namespace distributed
}  // namespace jit
