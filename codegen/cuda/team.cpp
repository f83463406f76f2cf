#include "codegen/cuda/team.h"

#include <algorithm>
#include <bit>

#include "codegen/cuda/packing.h"

namespace jit::codegen::cuda {
namespace {

constexpr int kSmallBlock = 128;
constexpr int kUsualBlock = 256;
/// Its threads can still have 128 registers each.
constexpr int kLargeBlock = 512;
/// What a thread may hold from one pass to the next.
constexpr int kKeptRegisters = 32;
/// With a symbolic length, so many threads fill a sector even with single f32.
constexpr int kLeastCrew = 8;

/// The least power of two that is at least `wanted`, within bounds.
int power_of_two(std::int64_t wanted, int least, int most) {
  const auto bounded = static_cast<unsigned>(std::clamp<std::int64_t>(wanted, 1, most));
  return std::clamp(static_cast<int>(std::bit_ceil(bounded)), std::min(least, most), most);
}

bool runs_along_columns(const Kernel& kernel) {
  if (kernel.kind != Kernel::Kind::sweep) return kernel.kind == Kernel::Kind::column_reduction;
  int lead = 0;
  for (const Transfer& transfer : transfers(kernel)) {
    const std::vector<Quantity>& strides = transfer.access.strides;
    lead += int{strides[kernel.outer_loops() - 1].is(1)} - int{strides.back().is(1)};
  }
  return lead > 0;
}

/// A pack may not straddle two runs of the last loop. One symbolic loop is seen to at run time.
int choose_lanes(const Kernel& kernel) {
  const auto [extent, is_argument] = kernel.extents.back();
  if (kernel.inner_loops == 0 || (is_argument && kernel.inner_loops > 1)) return 1;
  const auto suits = [&](int lanes) {
    return (is_argument || extent % lanes == 0) && Packing(kernel, lanes).covers_any();
  };
  int lanes = widest_pack(kernel);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  return lanes;
}

class Chooser {
 public:
  Chooser(const Kernel& kernel, int kept_registers)
      : kernel_(kernel),
        kept_registers_(kept_registers),
        rows_(count_of(kernel, outer_loops(kernel))),
        length_(count_of(kernel, inner_loops(kernel))) {}

  Team for_rows() const {
    Team team{.lanes = choose_lanes(kernel_)};
    if (kernel_.kind == Kernel::Kind::sweep) {
      // One pack each, since a thread's elements are neighbours here.
      team.slots = slots_for(4, team.lanes);
      fit(team, 1, kUsualBlock);
    } else if (!length_) {
      // More for each thread, to repay what it spends on finding its place.
      team.slots = slots_for(16, team.lanes);
      fit(team, kLeastCrew, kUsualBlock);
    } else {
      const bool is_narrow = team.lanes > 4;
      team.slots = slots_for(kept_registers_ == 0 || is_narrow ? 16 : 8, team.lanes);
      fit(team, least_for_stores(team.lanes), kLargeBlock);
    }
    team.threads = std::max(team.most_size, kSmallBlock);
    return team;
  }

  Team for_columns() const {
    // With few columns, narrower strips of them make for more blocks.
    const int strip = rows_.value_or(0) >= 4096 ? kWarp : kWarp / 2;
    const auto [width, is_argument] = kernel_.extents[kernel_.outer_loops() - 1];
    const int columns = power_of_two(is_argument ? strip : width, 1, strip);
    const int block = length_.value_or(0) >= 1024 ? kLargeBlock : kUsualBlock;
    Team team{.slots = slots_for(8, 1), .is_interleaved = true};
    fit(team, std::max(kWarp / columns / 2, 1), block / columns);
    team.threads = std::max(team.most_size * columns, kUsualBlock);
    return team;
  }

 private:
  int slots_for(int elements, int lanes) const {
    return std::max(affordable_copies(kernel_, elements) / lanes, 1);
  }

  /// The cache joins a thread's loads of a sector, but its stores go out one by one.
  int least_for_stores(int lanes) const {
    if (element_stores(kernel_).empty()) return 1;
    const int bytes = lanes * std::max(widest_along(kernel_, kernel_.extents.size() - 1), 1);
    return std::min(kSectorBytes / bytes, 4);
  }

  /// Sizes the team. If a static row can be one chunk, gives it just the slots for that.
  void fit(Team& team, int least, int most) const {
    if (!length_) {
      team.least_size = std::min(least, most);
      team.most_size = most;
      return;
    }
    const std::int64_t packs = ceil_div(*length_, team.lanes);
    const int usual = team.slots + team.slots / 2;
    const int size =
        power_of_two(ceil_div(packs, usual), power_of_two(packs / 2 + 1, 1, least), most);
    team.least_size = team.most_size = size;
    const int keepable =
        kept_registers_ > 0 ? slots_for(kKeptRegisters, team.lanes) / kept_registers_ : 0;
    if (const std::int64_t slots = ceil_div(packs, size); slots <= std::max(usual, keepable))
      team.slots = std::max(static_cast<int>(slots), 1);
  }

  const Kernel& kernel_;
  int kept_registers_;
  std::optional<std::int64_t> rows_;
  std::optional<std::int64_t> length_;
};

}  // namespace

bool is_scatter(const Kernel& kernel) {
  if (kernel.kind != Kernel::Kind::sweep) return false;
  const auto reads_output = [&](const Instruction& instruction) {
    return instruction.prim == Prim::load &&
           kernel.buffers[kernel.accesses[instruction.immediate].buffer].is_output;
  };
  return std::ranges::any_of(kernel.body, reads_output) ||
         std::ranges::any_of(kernel.stores, [](const Kernel::Store& s) { return s.offset >= 0; });
}

Team choose_team(const Kernel& kernel, int kept_registers) {
  if (is_scatter(kernel)) return {.threads = kSmallBlock};
  const Chooser chooser(kernel, kept_registers);
  Team team = runs_along_columns(kernel) ? chooser.for_columns() : chooser.for_rows();
  if (kernel.kind != Kernel::Kind::sweep) team.crew = team.least_size;
  return team;
}

}  // namespace jit::codegen::cuda
