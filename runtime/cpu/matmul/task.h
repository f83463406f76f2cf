#pragma once

#include "runtime/cpu/matmul/blocking.h"

namespace jit::runtime::cpu {

/// Runs an epilogue on what is finished of c, gathering neighbours into one call.
class Epilogue {
 public:
  /// The kernel may be null.
  Epilogue(CpuKernel kernel, const std::uint64_t* arguments)
      : kernel_(kernel), arguments_(arguments) {}

  /// Takes `rows` runs of `length` elements, `stride` apart.
  void add(std::int64_t first, std::int64_t length, std::int64_t rows = 1, std::int64_t stride = 0);
  void flush();

 private:
  CpuKernel kernel_;
  const std::uint64_t* arguments_;
  Span waiting_;
};

/// What all the tasks of a launch have in common.
struct Job {
  Job(const Product& product, const Routines& routines, std::byte* c, int threads);

  bool needs_scratch() const {
    return blocking.packs_a || blocking.packs_b || product.patches != nullptr || pads_edge ||
           is_half(routines.dtype);
  }

  const Product& product;
  const Routines& routines;
  Blocking blocking;
  std::byte* c;
  /// If k is split, sums for each split, batch and row, padded to whole panels.
  std::byte* partial_sums = nullptr;

  /// For a full strip.
  const Tile* main_tile = nullptr;
  /// For the columns after the last whole panel.
  const Tile* edge_tile = nullptr;
  /// Whether that tile is wider than they are, and so must not touch b and c themselves.
  bool pads_edge = false;
};

struct Task {
  /// Of the matrices of this batch, in bytes.
  std::int64_t a_offset = 0;
  std::int64_t b_offset = 0;
  /// In elements.
  std::int64_t c_offset = 0;
  std::int64_t batch = 0;
  std::int64_t split = 0;
  Span rows{};
  Span columns{};
  Span k{};
};

void run_task(const Job& job, const Task& task, std::byte* scratch, Epilogue& epilogue);

}  // namespace jit::runtime::cpu
