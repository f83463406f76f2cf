// One thread's piece of a product:
//
//     for each block of k:               pack a, if it must be
//       for each block of columns:       pack b, which then stays in the second-level cache
//         for each strip of rows:        they stay in the first
//           a row of tiles
//           after the last block of k:   round into c, and run the epilogue
//
// A single row has one call of its own routine in place of the strips. Patches are gathered in
// place of packing: those of b by the block, and those of a for a few strips at a time, unless
// tiles can read them where they lie.

#include "runtime/cpu/matmul/task.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "runtime/cpu/matmul/patch_runs.h"

namespace jit::runtime::cpu {
namespace {

// Few enough elements to be still in the first-level cache.
constexpr std::int64_t kEpilogueElements = 2048;

/// Rows of sums that are written.
struct Sums {
  std::byte* data;
  std::int64_t row_stride;
};

/// A block of b: its whole panels, and the rest.
struct Block {
  Span columns;
  std::int64_t panels;
  Panels whole;
  Span edge;
  bool is_padded;
  Panels rest;
};

class TaskRunner {
 public:
  TaskRunner(const Job& job, const Task& task, std::byte* scratch, Epilogue& epilogue)
      : job_(job),
        task_(task),
        product_(job.product),
        routines_(job.routines),
        blocking_(job.blocking),
        scratch_(scratch),
        epilogue_(epilogue) {}

  void run() {
    for (std::int64_t k = task_.k.begin; k < task_.k.end; k += blocking_.depth) {
      k_ = {k, std::min(k + blocking_.depth, task_.k.end)};
      const Source a = block_of_a();
      for (std::int64_t column = task_.columns.begin; column < task_.columns.end;) {
        const Span columns{column, std::min(column + blocking_.width, task_.columns.end)};
        blocking_.row_routine != nullptr ? multiply_row(a, columns) : multiply_by_tiles(a, columns);
        column = columns.end;
      }
    }
  }

 private:
  std::byte* scratch_for_a() const { return scratch_ + kScratchForB + kScratchForSums; }
  std::byte* scratch_for_patches() const { return scratch_ + kScratchBytes - kScratchForPatches; }

  Source patches_of_a(Span rows) const {
    const Source a =
        product_.patches->gather(scratch_for_patches(), product_.a.data + task_.a_offset, rows, k_);
    if (!is_half(routines_.dtype)) return a;
    return routines_.pack_rows(scratch_for_a(), a, rows.size(), k_.size());
  }

  Panels patches_of_b(Span columns) const {
    const PatchMatrix& patches = *product_.patches;
    const std::byte* images = product_.b.data + task_.b_offset;
    const bool is_transposed = patches.role != PatchMatrix::Role::b;
    const bool is_ready = !is_half(routines_.dtype) && patches.by_position == is_transposed;
    std::byte* to = is_ready ? scratch_ : scratch_for_patches();
    const Source b = is_transposed ? patches.gather(to, images, columns, k_).transposed()
                                   : patches.gather(to, images, k_, columns);
    if (is_ready) return {b.data, b.row_stride, routines_.panel_bytes};
    return routines_.pack_panels(scratch_, b, k_.size(), columns.size());
  }

  Source block_of_a() const {
    if (product_.gathers_a()) return {};
    if (product_.packed_a != nullptr)
      return product_.packed_a->rows(task_.a_offset).from(task_.rows.begin, k_.begin);
    Source a = product_.a.from(task_.rows.begin, k_.begin);
    a.data += task_.a_offset;
    if (!blocking_.packs_a) return a;
    return routines_.pack_rows(scratch_for_a(), a, task_.rows.size(), k_.size());
  }

  Source b_from(std::int64_t column) const {
    Source b = product_.b.from(k_.begin, column);
    b.data += task_.b_offset;
    return b;
  }

  Panels block_of_b(Span columns, bool packs) const {
    if (product_.gathers_b()) return patches_of_b(columns);
    if (product_.packed_b != nullptr)
      return product_.packed_b->panels(task_.b_offset, k_.begin, columns.begin);
    const Source b = b_from(columns.begin);
    if (!packs) return {b.data, b.row_stride, routines_.panel_bytes};
    return routines_.pack_panels(scratch_, b, k_.size(), columns.size());
  }

  void multiply_row(Source a, Span columns) {
    std::byte* c = sums_at(0, columns.begin).data;
    if (adds() == 0) std::memset(c, 0, columns.size() * routines_.sum_bytes);
    blocking_.row_routine(c, a.data, b_from(columns.begin).data, blocking_.line_stride, k_.size(),
                          columns.size());
    finish({0, 1}, columns, columns.end);
  }

  void multiply_by_tiles(Source a, Span columns) {
    const Block b = block_at(columns);
    if (blocking_.reads_runs) return multiply_runs(b);

    Span held{task_.rows.begin, product_.gathers_a() ? task_.rows.begin : task_.rows.end};
    for (Span rows = strip_from(task_.rows.begin); rows.size() > 0; rows = strip_from(rows.end)) {
      if (rows.end > held.end) {
        const std::int64_t chunk = chunk_rows(k_.size() * routines_.sum_bytes, blocking_.row_unit);
        held = {rows.begin, std::min(rows.begin + chunk, task_.rows.end)};
        a = patches_of_a(held);
      }
      const Source strip = a.from(rows.begin - held.begin, 0);
      const Run run = strip.run(rows.size(), k_.size());
      multiply_strip({&run, 1}, strip.column_stride, rows, b,
                     blocking_.fetches_b ? next_of_b(rows, columns)
                                         : next_of_a(strip, rows, rows.end == held.end));
    }
  }

  void multiply_runs(const Block& b) {
    PatchRuns patches(*product_.patches, product_.a.data + task_.a_offset, k_, task_.rows.begin);
    for (Span rows = strip_from(task_.rows.begin); rows.size() > 0; rows = strip_from(rows.end)) {
      multiply_strip(patches.take(rows.size()), routines_.sum_bytes, rows, b,
                     blocking_.fetches_b ? next_of_b(rows, b.columns) : Lookahead{{b.whole.data}});
    }
  }

  Block block_at(Span columns) const {
    const std::int64_t panels = routines_.whole_panels(columns.size());
    const Span edge{columns.begin + panels * routines_.panel, columns.end};
    const bool is_padded = edge.size() > 0 && job_.pads_edge;
    const Panels b = block_of_b(columns, blocking_.packs_b);
    return {columns,
            panels,
            b,
            edge,
            is_padded,
            is_padded && !blocking_.packs_b
                ? block_of_b(edge, true)
                : Panels{b.data + panels * b.panel_stride, b.row_stride}};
  }

  void multiply_strip(std::span<const Run> a, std::int64_t a_step, Span rows, const Block& b,
                      Lookahead next) {
    const auto run = [&](const Tile& tile, Sums c, Panels from, std::int64_t count) {
      tile.run(c.data, c.row_stride, a.data(), std::ssize(a), a_step, from.data, from.row_stride,
               from.panel_stride, rows.size(), count, adds(), &next);
      next.burst.bytes = 0;
    };
    if (b.panels > 0) {
      const bool is_full = rows.size() == blocking_.row_unit || rows.size() == product_.m;
      run(is_full ? *job_.main_tile : routines_.tile_for(rows.size(), routines_.panel),
          sums_at(rows.begin, b.columns.begin), b.whole, b.panels);
    }
    if (b.edge.size() > 0)
      run(*job_.edge_tile, sums_at(rows.begin, b.edge.begin, b.is_padded), b.rest, 1);
    finish(rows, b.columns, b.is_padded ? b.edge.begin : b.columns.end);
  }

  /// A strip's share of something that all of them fetch.
  Span share_of(std::int64_t size, Span rows) const {
    return {size * (rows.begin - task_.rows.begin) / task_.rows.size(),
            size * (rows.end - task_.rows.begin) / task_.rows.size()};
  }

  Lookahead next_of_b(Span rows, Span columns) const {
    if (product_.packed_b != nullptr) return next_packed_b(rows, columns);
    const Span lines = share_of(std::min(blocking_.depth, task_.k.end - k_.end), rows);
    const Source b = b_from(columns.begin).from(k_.size() + lines.begin, 0);
    const std::int64_t tiles = std::min(routines_.whole_panels(columns.size()), lines.size());
    if (tiles == 0) return {{b_from(columns.begin).data}};
    return {{b.data, b.row_stride, tiles, divide_up(columns.size() * b.column_stride, k_.size())},
            {b.from(tiles, 0).data, b.row_stride, lines.size() - tiles,
             tiles < lines.size() ? routines_.panel * b.column_stride : 0}};
  }

  /// After the task's last block often comes the first of the task beside it.
  Lookahead next_packed_b(Span rows, Span columns) const {
    const bool goes_down = columns.end == task_.columns.end && k_.end < task_.k.end;
    const std::int64_t k = goes_down                         ? k_.end
                           : columns.end < task_.columns.end ? k_.begin
                                                             : task_.k.begin;
    const std::int64_t column = goes_down ? task_.columns.begin : columns.end % product_.n;
    const Panels b = product_.packed_b->panels(task_.b_offset, k, column);
    const Span bytes = share_of(b.panel_stride, rows);
    return {{b.data + bytes.begin, b.panel_stride, routines_.whole_panels(blocking_.width),
             divide_up(bytes.size(), k_.size())}};
  }

  /// After the last strip of one batch often comes the first of the next.
  Lookahead next_of_a(Source strip, Span rows, bool is_last) const {
    const Source next = strip.from(rows.size(), 0);
    return {(is_last ? strip : next).trickle(rows.size()),
            {next.data, next.row_stride, rows.size(), blocking_.a_lookahead}};
  }

  /// A strip of one or two rows would take almost as long as a full one, so the last two share.
  Span strip_from(std::int64_t row) const {
    const std::int64_t left = task_.rows.end - row;
    if (left <= blocking_.row_unit) return {row, task_.rows.end};
    return {row, row + (left <= blocking_.row_unit + 2 ? left / 2 : blocking_.row_unit)};
  }

  std::int64_t adds() const { return k_.begin > task_.k.begin ? 1 : 0; }

  std::int64_t position(std::int64_t row, std::int64_t column) const {
    return task_.c_offset + row * product_.c_stride() + column;
  }

  /// Sums gather in c itself where they can.
  Sums sums_at(std::int64_t row, std::int64_t column, bool is_padded = false) const {
    const auto in = [&](std::byte* base, std::int64_t width, std::int64_t i, std::int64_t j) {
      return Sums{base + (i * width + j) * routines_.sum_bytes, width * routines_.sum_bytes};
    };
    if (job_.partial_sums != nullptr) {
      return in(job_.partial_sums, routines_.padded(product_.n),
                (task_.split * product_.batches + task_.batch) * product_.m + row, column);
    }
    if (!is_padded && !is_half(routines_.dtype))
      return in(job_.c, product_.c_stride(), row, task_.c_offset + column);
    std::byte* stage = scratch_ + kScratchForB;
    if (is_half(routines_.dtype)) {
      return in(stage, routines_.padded(task_.columns.size()), row - task_.rows.begin,
                column - task_.columns.begin);
    }
    return in(stage, routines_.panel, row - task_.rows.begin, 0);
  }

  /// The columns from `padded` on are not in c yet.
  void finish(Span rows, Span columns, std::int64_t padded) {
    if (k_.end < task_.k.end || job_.partial_sums != nullptr) return;
    const std::int64_t first = is_half(routines_.dtype) ? columns.begin : padded;
    if (first < columns.end) {
      const Sums sums = sums_at(rows.begin, first, true);
      routines_.store(job_.c + position(rows.begin, first) * routines_.element_bytes,
                      product_.c_stride() * routines_.element_bytes, sums.data, sums.row_stride,
                      rows.size(), columns.end - first);
    }
    epilogue_.add(position(rows.begin, columns.begin), columns.size(), rows.size(),
                  product_.c_stride());
  }

  const Job& job_;
  const Task& task_;
  const Product& product_;
  const Routines& routines_;
  const Blocking& blocking_;
  std::byte* scratch_;
  Epilogue& epilogue_;
  Span k_;  // the current block
};

}  // namespace

void Epilogue::add(std::int64_t first, std::int64_t length, std::int64_t rows,
                   std::int64_t stride) {
  if (kernel_ == nullptr) return;
  for (std::int64_t row = 0; row < rows; ++row, first += stride) {
    if (first != waiting_.end) {
      flush();
      waiting_.begin = first;
    }
    waiting_.end = first + length;
  }
  if (waiting_.size() >= kEpilogueElements) flush();
}

void Epilogue::flush() {
  if (waiting_.size() > 0) kernel_(arguments_, waiting_.begin, waiting_.end, 0);
  waiting_.begin = waiting_.end;
}

Job::Job(const Product& product, const Routines& routines, std::byte* c, int threads)
    : product(product),
      routines(routines),
      blocking(choose_blocking(product, routines, threads)),
      c(c) {
  if (blocking.row_routine != nullptr) return;
  const std::int64_t rows = std::min(product.m, blocking.row_unit);
  if (product.n >= routines.panel) main_tile = &routines.tile_for(rows, routines.panel);
  const std::int64_t edge = product.n & (routines.panel - 1);
  if (edge == 0) return;
  edge_tile = &routines.tile_for(rows, edge);
  pads_edge = edge_tile->columns > edge;
}

void run_task(const Job& job, const Task& task, std::byte* scratch, Epilogue& epilogue) {
  TaskRunner(job, task, scratch, epilogue).run();
}

}  // namespace jit::runtime::cpu
