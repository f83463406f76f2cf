#pragma once

#include "codegen/kernel.h"

namespace jit::codegen::cuda {

/// The threads that share a row: one, part of a warp, or up to a block. They go along it in chunks,
/// of which each takes `slots` packs of `lanes` elements.
struct Team {
  /// Of a block.
  int threads = 0;
  /// A power of two. If the two differ, the kernel picks the least in between whose chunk spans the
  /// row.
  int least_size = 1;
  int most_size = 1;
  int slots = 1;
  int lanes = 1;
  /// So many members take a stretch of the chunk together, slot by slot. With 1, a member's
  /// elements are all neighbours, as a prefix sum needs.
  int crew = 1;
  /// Neighbouring threads take neighbouring rows, so a team's members lie far apart in their block.
  bool is_interleaved = false;

  int share() const { return slots * lanes; }
};

/// `kept_registers` is what an element would hold from one pass to the next.
Team choose_team(const Kernel& kernel, int kept_registers);

/// Whether an element can depend on what the row's earlier ones stored, or store to the same place.
bool is_scatter(const Kernel& kernel);

}  // namespace jit::codegen::cuda
