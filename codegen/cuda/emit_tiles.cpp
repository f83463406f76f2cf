// A pointwise kernel that transposes goes tile by tile over two loops: the last, and the one along
// which some loads are contiguous. A block makes those loads along their own loop, into shared
// memory. Then it turns, and does all else along the last.

#include <algorithm>
#include <bit>

#include "codegen/cuda/batch.h"
#include "codegen/cuda/emit_kernel.h"
#include "codegen/cuda/spell.h"

namespace jit::codegen::cuda {
namespace {

constexpr int kThreads = 256;
constexpr std::size_t kSharedBytes = 40 << 10;

struct Tiling {
  std::size_t down;    // the loop of the staged loads
  std::size_t across;  // the last loop
  int height = 1;
  int width = 1;
  std::vector<int> staged{};

  int slots() const { return height * width / kThreads; }
  /// Odd, so that a column of the tile lies in all banks.
  int pitch() const { return height | 1; }
};

/// The loads that are contiguous along the loop, and scattered along the last.
std::vector<int> loads_along(const Kernel& kernel, std::size_t loop) {
  std::vector<int> loads;
  for (int i = 0; i < std::ssize(kernel.body); ++i) {
    if (!reads_memory(kernel, kernel.body[i])) continue;
    const std::vector<Quantity>& strides = kernel.accesses[kernel.body[i].immediate].strides;
    const auto is_unit = [](const Quantity& stride) { return stride.is(1) || stride.is(-1); };
    if (is_unit(strides[loop]) && !is_unit(strides.back()) && !strides.back().is(0))
      loads.push_back(i);
  }
  return loads;
}

/// Doubles the shorter side, unless it spans its loop already. Fails if both do.
bool grow(Tiling& tiling, const Kernel& kernel) {
  const auto has_room = [&](std::size_t loop, int side) {
    return kernel.extents[loop].is_argument || side < kernel.extents[loop].value;
  };
  const bool can_deepen = has_room(tiling.down, tiling.height);
  const bool can_widen = has_room(tiling.across, tiling.width);
  if (!can_deepen && !can_widen) return false;
  (can_widen && (!can_deepen || tiling.width <= tiling.height) ? tiling.width : tiling.height) *= 2;
  return true;
}

std::optional<Tiling> choose_tiling(const Kernel& kernel) {
  Tiling tiling{.down = 0, .across = kernel.extents.size() - 1};
  for (std::size_t loop = 0; loop < tiling.across; ++loop) {
    std::vector<int> loads = loads_along(kernel, loop);
    if (loads.size() <= tiling.staged.size()) continue;
    tiling.down = loop;
    tiling.staged = std::move(loads);
  }
  if (tiling.staged.empty()) return std::nullopt;

  const int area = kThreads * affordable_copies(kernel, 8);
  while (tiling.height * tiling.width < area && grow(tiling, kernel)) {
  }
  // What a tile of less than a block would save, the first-level cache saves too.
  if (tiling.slots() == 0) return std::nullopt;
  std::size_t bytes = 0;
  std::erase_if(tiling.staged, [&](int load) {
    bytes += itemsize(kernel.body[load].dtype) * tiling.width * tiling.pitch();
    return bytes > kSharedBytes;
  });
  return tiling;
}

/// Threads are neighbours along `x`, the tile's width, or else along `y`.
Layout layout_of(const Function& out, const Tiling& tiling, bool along_x) {
  const std::string place =
      tiling.slots() > 1 ? fmt::format("(k * {} + threadIdx.x)", kThreads) : "threadIdx.x";
  const int side = along_x ? tiling.width : tiling.height;
  const std::string x = fmt::format("{} {} {}", place, along_x ? '%' : '/', side);
  const std::string y = fmt::format("{} {} {}", place, along_x ? '/' : '%', side);
  const auto within = [&](std::size_t loop, int size, const std::string& condition) {
    const Quantity& extent = out.kernel().extents[loop];
    return !extent.is_argument && extent.value % size == 0 ? "" : condition;
  };
  return {.slots = tiling.slots(),
          .locate = {fmt::format("const u32 x = {}, y = {};", x, y),
                     fmt::format("const {} i{} = top + y, i{} = left + x;", out.index_type(),
                                 tiling.down, tiling.across)},
          .slot_exists = both(within(tiling.down, tiling.height, y + " < height"),
                              within(tiling.across, tiling.width, x + " < width"))};
}

void emit_tile(Function& out, const Tiling& tiling) {
  out.block("", [&] {
    Batch batch(out, layout_of(out, tiling, false));
    batch.compute(tiling.staged);
    batch.for_slots([&] {
      for (const int i : tiling.staged) out.line("staged{}[x][y] = {};", i, batch.name(i));
    });
  });
  out.line("__syncthreads();");
  Batch batch(out, layout_of(out, tiling, true));
  batch.declare(tiling.staged);
  batch.for_slots([&] {
    for (const int i : tiling.staged) out.line("{} = staged{}[x][y];", batch.name(i), i);
  });
  batch.assume(tiling.staged);
  out.line("__syncthreads();");
  batch.store(out.kernel().stores);
}

/// So many elements for each block give about one block a tile.
int granule_of(const Kernel& kernel, const Tiling& tiling) {
  const auto filled = [&](std::size_t loop, std::int64_t side) {
    const auto [extent, is_argument] = kernel.extents[loop];
    return is_argument ? side : extent / ceil_div(extent, side);
  };
  return static_cast<int>(filled(tiling.down, tiling.height) * filled(tiling.across, tiling.width));
}

}  // namespace

std::optional<Plan::Kernel> emit_tiles(Function& out) {
  const Kernel& kernel = out.kernel();
  if (kernel.element_count() == 0) return std::nullopt;
  const std::optional<Tiling> tiling = choose_tiling(kernel);
  if (!tiling) return std::nullopt;
  const std::string_view index = out.index_type();
  Loops others = outer_loops(kernel);
  std::erase_if(others,
                [&](std::size_t loop) { return loop == tiling->down || loop == tiling->across; });

  out.define(kThreads, [&] {
    for (const int i : tiling->staged) {
      out.line("__shared__ {} staged{}[{}][{}];", type_name(kernel.body[i].dtype), i, tiling->width,
               tiling->pitch());
    }
    const auto tiles_along = [&](std::size_t loop, int side) {
      return fmt::format("({} + {}) / {}", out.count({loop}), side - 1, side);
    };
    out.line("const {} down = {}, across = {};", index, tiles_along(tiling->down, tiling->height),
             tiles_along(tiling->across, tiling->width));
    out.line("const {} tiles = {} * down * across;", index, out.count(others));
    out.loop(fmt::format("{} tile = blockIdx.x; tile < tiles; tile += gridDim.x", index), [&] {
      out.line("const {} left = tile % across * {}, top = tile / across % down * {};", index,
               tiling->width, tiling->height);
      out.line("const u32 width = min({0} - left, ({1}){2}), height = min({3} - top, ({1}){4});",
               out.count({tiling->across}), index, tiling->width, out.count({tiling->down}),
               tiling->height);
      out.lines(out.split("tile / across / down", others));
      emit_tile(out, *tiling);
    });
  });
  return Plan::Kernel{.granule = granule_of(kernel, *tiling), .threads = kThreads};
}

}  // namespace jit::codegen::cuda
