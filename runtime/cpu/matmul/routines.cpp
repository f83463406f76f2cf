#include "runtime/cpu/matmul/routines.h"

#include <algorithm>

#include "base/errors.h"

namespace jit::runtime::cpu {
namespace {

template <class Function>
void load(Function& function, const Plan::Routine& routine, const std::deque<Image>& images) {
  function = images[routine.module].function_at<Function>(routine.entry);
}

}  // namespace

Routines::Routines(const Plan& plan, const std::deque<Image>& images, DType dtype)
    : dtype(dtype),
      element_bytes(itemsize(dtype)),
      sum_bytes(itemsize(sum_dtype(dtype))),
      panel_bytes(plan.panel_bytes),
      panel(panel_bytes / sum_bytes) {
  using Kind = Plan::Routine::Kind;
  for (const Plan::Routine& routine : plan.routines) {
    if (routine.dtype != (routine.kind == Kind::tile ? sum_dtype(dtype) : dtype)) continue;
    switch (routine.kind) {
      case Kind::tile:
        load(tiles_.emplace_back(nullptr, routine.rows, routine.columns).run, routine, images);
        break;
      case Kind::dot: load(routine.rows == 1 ? single_dot : dots, routine, images); break;
      case Kind::axpy: load(axpys, routine, images); break;
      case Kind::copy: load(copy_, routine, images); break;
      case Kind::gather: load(gather_, routine, images); break;
      case Kind::store: load(store, routine, images); break;
    }
  }
  std::ranges::sort(tiles_, {},
                    [](const Tile& tile) { return std::pair(tile.columns, tile.rows); });
}

const Tile& Routines::tile_for(std::int64_t rows, std::int64_t columns) const {
  const Tile* tallest = nullptr;
  for (const Tile& tile : tiles_) {
    if (tile.columns < columns) continue;
    if (tile.rows >= rows) return tile;
    if (tallest == nullptr || tile.rows > tallest->rows) tallest = &tile;
  }
  if (tallest == nullptr) bug("the Plan has no {} tile of {} columns", dtype, columns);
  return *tallest;
}

std::int64_t Routines::panel_stride(std::int64_t rows) const {
  return rows * panel_bytes + kCacheLine;
}

Panels Routines::pack_panels(std::byte* to, Source from, std::int64_t rows,
                             std::int64_t columns) const {
  pack(to, panel_bytes, panel_stride(rows), from, rows, columns);
  return {to, panel_bytes, panel_stride(rows)};
}

std::int64_t Routines::row_stride(std::int64_t columns) const {
  return round_up(padded(columns) * sum_bytes, kCacheLine) | kCacheLine;
}

Source Routines::pack_rows(std::byte* to, Source from, std::int64_t rows,
                           std::int64_t columns) const {
  const std::int64_t stride = row_stride(columns);
  pack(to, stride, panel_bytes, from, rows, columns);
  return {to, stride, sum_bytes};
}

void Routines::pack(std::byte* to, std::int64_t to_stride, std::int64_t to_panel_stride,
                    Source from, std::int64_t rows, std::int64_t columns) const {
  const PackRoutine routine = from.column_stride == element_bytes ? copy_ : gather_;
  if (routine == nullptr) bug("the Plan cannot pack {} at stride {}", dtype, from.column_stride);
  routine(to, to_stride, to_panel_stride, from.data, from.row_stride, from.column_stride, rows,
          columns);
}

}  // namespace jit::runtime::cpu
